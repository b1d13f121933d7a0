"""Cox regression on the leukaemia remission trial of Freireich et al. (Blood 21, 1963)."""

import gradkern_torch as gt
import pytest
import torch
import torch.distributed as dist

PROCESSES = 2

DRUG_RELAPSED = [6, 6, 6, 7, 10, 13, 16, 22, 23]
DRUG_CENSORED = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
PLACEBO_RELAPSED = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
PATIENTS = sorted(
    [(weeks, 1, 0) for weeks in DRUG_RELAPSED]
    + [(weeks, 0, 0) for weeks in DRUG_CENSORED]
    + [(weeks, 1, 1) for weeks in PLACEBO_RELAPSED]
)
WEEKS, RELAPSED, PLACEBO = torch.tensor(PATIENTS, dtype=torch.float64).T.contiguous()


def loss(scores, patients=slice(None)):
    """The mean of these patients' terms. Their risk sets reach all the others too."""
    first_of_ties = torch.searchsorted(WEEKS, WEEKS)  # Breslow's rule
    log_risk = gt.logcumsumexp(scores, 0, reverse=True)[first_of_ties]
    return gt.mean((RELAPSED * (log_risk - scores))[patients])


def train(wrap=lambda model: model, patients=slice(None)):
    """Beta after each step."""
    model = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
    torch.nn.init.zeros_(model.weight)
    wrapped = wrap(model)
    path = []
    for _ in range(40):
        model.zero_grad()
        loss(wrapped(PLACEBO[:, None])[:, 0], patients).backward()
        with torch.no_grad():
            model.weight -= 5 * model.weight.grad
        path.append(model.weight.item())
    return path


def train_one_share(rank, folder):
    store = f"file://{folder}/store"
    dist.init_process_group("gloo", init_method=store, rank=rank, world_size=PROCESSES)
    path = train(torch.nn.parallel.DistributedDataParallel, slice(rank, None, PROCESSES))
    torch.save(path, folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_processes_take_the_steps_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_one_share, (tmp_path,), nprocs=PROCESSES)
    alone = train()
    assert alone[-1] == pytest.approx(1.509191, abs=5e-7)
    for rank in range(PROCESSES):
        assert torch.load(tmp_path / f"{rank}.pt") == pytest.approx(alone, rel=1e-12)


def test_the_standard_error_from_the_hessian():
    information = torch.func.hessian(lambda beta: len(PATIENTS) * loss(beta * PLACEBO))
    beta = torch.tensor(train()[-1], dtype=torch.float64)
    assert information(beta).rsqrt().item() == pytest.approx(0.409564, abs=5e-7)
