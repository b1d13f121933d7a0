import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor

import gradkern_torch as gt
import pytest
import torch


@pytest.fixture(autouse=True)
def restore_thread_count():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def eigenvectors(a):
    return gt.eigh(a).eigenvectors


def share_of_the_calling_thread(call):
    """Of the processor time that the process takes, which other processes don't affect."""
    time.sleep(0.3)  # OpenMP's threads spin for 0.2 s after their last work
    thread, process = time.thread_time(), time.process_time()
    while time.process_time() < process + 0.3:
        call()
    return (time.thread_time() - thread) / (time.process_time() - process)


def test_the_thread_count_is_pytorchs():
    a = torch.randn(2000, 8, 8)
    torch.set_num_threads(2)
    shared = eigenvectors(a)
    assert share_of_the_calling_thread(lambda: eigenvectors(a)) < 0.9
    torch.set_num_threads(1)
    assert share_of_the_calling_thread(lambda: eigenvectors(a)) > 0.9
    assert torch.equal(eigenvectors(a), shared)


def test_no_threads_are_added_to_pytorchs():
    torch.set_num_threads(5)
    a = torch.randn(8000, 8, 8).sin()
    threads = set(os.listdir("/proc/self/task"))
    eigenvectors(a)
    assert set(os.listdir("/proc/self/task")) <= threads


def test_calls_from_several_threads():
    batches = torch.randn(4, 500, 8, 8)
    with ThreadPoolExecutor(4) as pool:
        assert torch.equal(
            torch.stack(list(pool.map(eigenvectors, batches))), eigenvectors(batches)
        )


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_forked_data_loader_workers():
    torch.set_num_threads(2)
    batches = torch.randn(2, 2000, 8, 8)
    expected = eigenvectors(batches)
    loader = torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        collate_fn=eigenvectors,
        num_workers=2,
        multiprocessing_context=multiprocessing.get_context("fork"),
        timeout=120,
    )
    assert torch.equal(torch.stack(list(loader)), expected)
