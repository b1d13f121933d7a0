#pragma once

#include <algorithm>
#include <cstdint>

#if __has_include(<Eigen/ThreadPool>)
#include <Eigen/ThreadPool>
#else
#include <unsupported/Eigen/CXX11/ThreadPool>
#endif

#include "call.hpp"

namespace bench {

inline Eigen::ThreadPool& helpers(const Call& call) {
  static Eigen::ThreadPool pool(call.threads - 1);
  return pool;
}

/// Times `body(begin, end)` on one share of [0, count) for each thread.
template <class Body>
double time_shares(const Call& call, std::int64_t count, const Body& body) {
  const std::int64_t shares = std::min<std::int64_t>(count, call.threads);
  if (shares <= 1) return call.time([&] { body(0, count); });
  Eigen::ThreadPool& pool = helpers(call);
  return call.time([&] {
    Eigen::Barrier done(static_cast<unsigned>(shares - 1));
    for (std::int64_t share = 1; share < shares; ++share) {
      pool.Schedule([&, share] {
        body(count * share / shares, count * (share + 1) / shares);
        done.Notify();
      });
    }
    body(0, count / shares);
    done.Wait();
  });
}

}  // namespace bench
