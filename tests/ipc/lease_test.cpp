#include "engine/memory/lease.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <cistern/error.hpp>

#include <optional>

#include "support/expect_error.hpp"

namespace cistern::core {
namespace {

constexpr shared_block offered{
    .driver_handle = {std::byte{9}}, .offset = 4096, .bytes = 7, .device = {'a'}};

TEST(Leases, AnotherProcessReadsTheBlockAndKeepsTheExportFromEnding) {
  const export_lease lease{offered};
  std::array<int, 2> opened{};
  ASSERT_EQ(pipe(opened.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    const import_lease theirs{lease.handle()};
    std::ignore = write(opened[1], &theirs.block().offset, sizeof offered.offset);
    pause();
  }
  close(opened[1]);
  std::uint64_t offset = 0;
  EXPECT_EQ(read(opened[0], &offset, sizeof offset), 8);
  close(opened[0]);
  EXPECT_EQ(offset, offered.offset);

  EXPECT_FALSE(lease.end());
  expect_error<invalid_argument>([&] { import_lease late{lease.handle()}; }, {"stale"});
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  EXPECT_TRUE(lease.end());
}

TEST(Leases, AStaleTruncatedOrDamagedHandleOpensNothing) {
  std::optional<export_lease> lease{offered};
  const ipc_handle handle = lease->handle();
  expect_error<invalid_argument>([&] { import_lease cut{std::span{handle}.first(31)}; },
                                 {"has 31"});
  for (std::size_t bit = 0; bit < 8 * handle.size(); ++bit) {
    ipc_handle damaged = handle;
    damaged[bit / 8] ^= std::byte{1} << bit % 8;
    EXPECT_THROW(import_lease{damaged}, invalid_argument) << bit;
  }
  EXPECT_EQ(import_lease{handle}.block().bytes, offered.bytes);

  lease.emplace(offered);  // under the same file number
  expect_error<invalid_argument>([&] { import_lease old{handle}; }, {"stale"});
}

}  // namespace
}  // namespace cistern::core
