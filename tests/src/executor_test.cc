#include "src/util/executor.h"

#include <latch>
#include <numeric>
#include <set>

#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

TEST(KeyedQueue, RunsABacklogInOrderWithoutWakingAnotherThread) {
  ThreadPool pool(8);
  KeyedQueue queue(pool);
  std::latch is_posted(1);
  std::vector<int> order;
  std::set<std::thread::id> threads;
  queue.Post("key", [&] { is_posted.wait(); });
  for (int i = 0; i < 1000; ++i) {
    queue.Post("key", [&, i] {
      order.push_back(i);
      threads.insert(std::this_thread::get_id());
    });
  }
  is_posted.count_down();
  ThreadPool::JoinAll({&pool});
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(order, expected);
  EXPECT_EQ(threads.size(), 1);
}

TEST(KeyedQueue, LetsKeysTakeTurnsInABusyPool) {
  ThreadPool pool(1);
  KeyedQueue queue(pool);
  std::latch is_posted(1);
  std::string order;
  pool.Post([&] { is_posted.wait(); });
  for (const char* key : {"a", "a", "a", "b", "b"}) queue.Post(key, [&, key] { order += key; });
  is_posted.count_down();
  ThreadPool::JoinAll({&pool});
  EXPECT_EQ(order, "ababa");
}

}  // namespace
}  // namespace artifact_bloom
