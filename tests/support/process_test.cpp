#include "support/descriptor.h"
#include "support/process.h"
#include "tests/support/scratch.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace perch::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Command shell(const std::string& script) {
  return {{"/bin/sh", "-c", script}};
}

std::string read_until_closed(const Descriptor& from) {
  std::string text;
  for (char c = 0; read(from.get(), &c, 1) == 1;)
    text += c;
  return text;
}

TEST(RunProgram, CarriesMoreThanABufferBothWays) {
  const std::string input(3 << 20, 'x');
  const Finished finished = must(run_program(shell("cat; echo trouble >&2; exit 3"), input));
  EXPECT_TRUE(finished.output == input);
  EXPECT_EQ(finished.errors, "trouble\n");
  EXPECT_EQ(describe_ending(finished), "exited with status 3");
}

TEST(RunProgram, AnswersQuestionsWithMoreThanABuffer) {
  const Responder answer = [](std::string& output) {
    if (!output.starts_with('?'))
      return std::string();
    output.erase(0, 1);
    return std::string(3 << 20, 'x');
  };
  const Command asks = shell("head -c 2 >/dev/null; printf '?'; head -c 3145728 | wc -c");
  EXPECT_EQ(must(run_program(asks, "go", {.time = 60s}, answer)).output, "3145728\n");
}

TEST(RunProgram, SurvivesAProgramThatIgnoresItsInput) {
  EXPECT_TRUE(must(run_program(shell("true"), std::string(3 << 20, 'x'))).succeeded());
}

TEST(RunProgram, NamesWhatItCannotStart) {
  EXPECT_EQ(error_of(run_program({{"/no/such"}})), "cannot start /no/such: No such file or directory");
}

TEST(RunProgram, NamesTheSignal) {
  EXPECT_EQ(describe_ending(must(run_program(shell("kill -TERM $$")))), "was killed by SIGTERM");
}

TEST(RunProgram, ATimeLimitEndsTheWholeGroup) {
  const Finished finished =
      must(run_program(shell("sleep 100 & echo $!; wait"), {}, {.time = 500ms, .own_group = true}));
  EXPECT_EQ(finished.ending, Ending::out_of_time);
  EXPECT_TRUE(eventually([&] { return !is_alive(std::stol(finished.output)); }));
}

TEST(RunProgram, AChildsWaitsForACoreAreNotItsHumbleParentsTime) {
  if (!exists("/proc/thread-self/schedstat") || !exists("/proc/thread-self/children"))
    GTEST_SKIP() << "the kernel does not say";
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    std::array<std::jthread, 3> rivals;
    for (std::jthread& rival : rivals)
      rival = std::jthread([](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
        }
      });
    // One second of work, which takes over four beside the rivals.
    const Command slow = shell("(ulimit -t 1; while :; do :; done); true");
    EXPECT_EQ(must(run_program(slow, {}, {.time = 3s, .own_group = true, .nice = 1})).ending, Ending::exited);
  }).join();
}

TEST(RunProgram, ProcessorTimeCountsOnlyWork) {
  const Limits limits{.processor_time = 100ms};
  EXPECT_EQ(must(run_program(shell("sleep 0.3"), {}, limits)).ending, Ending::exited);
  EXPECT_EQ(must(run_program(shell("while :; do :; done"), {}, limits)).ending, Ending::out_of_time);
}

TEST(RunProgram, DoesNotWaitForAGrandchildThatKeepsTheOutputOpen) {
  EXPECT_TRUE(must(run_program(shell("sleep 100 &"), {}, {.time = 20s, .own_group = true})).succeeded());
}

TEST(RunProgram, StopsAFlood) {
  EXPECT_EQ(must(run_program(shell("exec yes"), {}, {.output = 1000})).ending, Ending::too_much_output);
}

TEST(RunProgram, PassesOnNoDescriptor) {
  const Descriptor leaky(fcntl(STDERR_FILENO, F_DUPFD, 50));
  EXPECT_FALSE(must(run_program(shell("test -e /proc/self/fd/" + std::to_string(leaky.get())))).succeeded());
}

TEST(StartDetached, RunsInItsOwnSessionAtTheRoot) {
  auto [ours, theirs] = must(socket_pair());
  must(start_detached(shell("pwd; test $(cut -d' ' -f6 /proc/$$/stat) = $$ && echo leader"), theirs.get()));
  theirs.reset();
  EXPECT_EQ(read_until_closed(ours), "/\nleader\n");
}

TEST(StartDetached, LeavesNoChildAndRaisesNoSignal) {
  static volatile std::sig_atomic_t signalled = 0;
  const auto before = std::signal(SIGCHLD, [](int) { signalled = 1; });
  auto [ours, theirs] = must(socket_pair());
  must(start_detached(shell("read word; echo $word"), theirs.get()));
  theirs.reset();
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
  must(write_all(ours.get(), "hello\n"));
  EXPECT_EQ(read_until_closed(ours), "hello\n");
  EXPECT_FALSE(signalled);
  std::signal(SIGCHLD, before);
}

TEST(StartDetached, NamesWhatItCannotStart) {
  EXPECT_THAT(error_of(start_detached({{"/no/such"}})), HasSubstr("/no/such: No such file"));
}

} // namespace
} // namespace perch::test
