// How perchd starts, is found, and ends.
#include "support/process.h"
#include "tests/daemon/fixture.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

namespace perch::test {
namespace {

using testing::HasSubstr;
using enum CompileStatus;

struct Lifetime : DaemonTest {
  Finished run_perchd() const {
    return must(run_program({{program_folder() + "/perchd"}, daemon.environment}, {},
                            {.time = std::chrono::seconds(30)}));
  }

  /// Starts a daemon, and returns its process id.
  pid_t start() const {
    EXPECT_EQ(compile("first").error, "");
    const pid_t process = static_cast<pid_t>(status().process);
    if (process == 0)
      throw std::runtime_error("no daemon started");
    return process;
  }

  std::future<CompileReply> begin_and_await_worker(const std::string& module) const {
    const std::size_t before = runs().size();
    auto reply = std::async(std::launch::async, [this, module] { return compile(module); });
    EXPECT_TRUE(eventually([&] { return runs().size() > before; }));
    return reply;
  }
};

TEST_F(Lifetime, StatusAndStopStartNothing) {
  EXPECT_FALSE(control("status").running);
  EXPECT_FALSE(control("stop").running);
  EXPECT_FALSE(exists(daemon.cache_directory));
}

TEST_F(Lifetime, ItIsDetachedAndPrivate) {
  const pid_t process = start();
  const std::string facts = "/proc/" + std::to_string(process);
  EXPECT_EQ(getsid(process), process);
  EXPECT_EQ(real_path(facts + "/cwd"), "/");
  for (const char* stream : {"/fd/0", "/fd/1", "/fd/2"})
    EXPECT_EQ(real_path(facts + stream), "/dev/null");
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  for (const char* name : {"", "/cache.db", "/cache.db-wal", "/perchd.sock", "/perchd.log"}) {
    struct stat file{};
    ASSERT_EQ(stat((daemon.cache_directory + name).c_str(), &file), 0) << name;
    EXPECT_EQ(file.st_mode & 0077, 0U) << name;
  }
}

TEST_F(Lifetime, ItHasMoreDescriptorsThanItsFirstClient) {
  rlimit own{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &own), 0);
  rlimit files{256, own.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
  const pid_t process = start();
  setrlimit(RLIMIT_NOFILE, &own);
  ASSERT_EQ(prlimit(process, RLIMIT_NOFILE, nullptr, &files), 0);
  EXPECT_GE(files.rlim_cur, std::min<rlim_t>(own.rlim_max, 4096));
}

TEST_F(Lifetime, TheDirectoryMayHaveAnyName) {
  daemon.cache_directory = scratch / ("my cache %41?#/" + std::string(200, 'x'));
  start();
  EXPECT_TRUE(is_stored("first"));
}

TEST_F(Lifetime, ADirectoryThatOthersCanWriteIsRefused) {
  mkdir(daemon.cache_directory.c_str(), 0700);
  chmod(daemon.cache_directory.c_str(), 0777);
  EXPECT_THAT(compile("module").error, HasSubstr("not private"));
  EXPECT_THAT(run_perchd().errors, HasSubstr("not private"));
}

TEST_F(Lifetime, ABadSettingReachesTheClient) {
  set("PERCH_TIME_LIMIT", "soon");
  const CompileReply reply = compile("module");
  EXPECT_EQ(reply.status, unavailable);
  EXPECT_THAT(reply.error, HasSubstr("PERCH_TIME_LIMIT must be a number"));
}

TEST_F(Lifetime, ASecondDaemonDoesNotTakeOver) {
  const pid_t first = start();
  const Finished second = run_perchd();
  EXPECT_EQ(second.code, 1);
  EXPECT_THAT(second.errors, HasSubstr("another perchd"));
  EXPECT_EQ(static_cast<pid_t>(status().process), first);
}

TEST_F(Lifetime, StopEndsACompileAndReturnsWhenAllIsGone) {
  const pid_t process = start();
  auto reply = begin_and_await_worker("hang");
  EXPECT_TRUE(control("stop").running);
  EXPECT_FALSE(is_alive(process) || is_alive(runs().back().process));
  EXPECT_THAT(reply.get().error, HasSubstr("stopped"));
  EXPECT_FALSE(control("status").running);
}

TEST_F(Lifetime, SigtermEndsIt) {
  const pid_t process = start();
  kill(process, SIGTERM);
  EXPECT_TRUE(eventually([&] { return !is_alive(process); }));
  EXPECT_FALSE(exists(daemon.cache_directory + "/perchd.sock"));
}

TEST_F(Lifetime, ASuccessorFinishesWhatAKilledDaemonBegan) {
  const pid_t process = start();
  auto reply = begin_and_await_worker("gated");
  kill(process, SIGKILL);
  EXPECT_TRUE(eventually([&] { return runs().size() == 3; }));
  EXPECT_FALSE(exists(runs()[1].folder));
  scratch.add("gate");
  EXPECT_EQ(reply.get().status, compiled);
  EXPECT_TRUE(is_stored("first"));
}

TEST_F(Lifetime, ASuspendedDaemonIsGivenUpOn) {
  const pid_t process = start();
  kill(process, SIGSTOP);
  EXPECT_THAT(compile("module").error, HasSubstr("does not answer"));
  kill(process, SIGCONT);
}

TEST_F(Lifetime, ItExitsWhenIdleButNotWhileCompiling) {
  set("PERCH_IDLE_EXIT", "0.2");
  auto reply = begin_and_await_worker("gated");
  const long process = static_cast<long>(status().process);
  std::this_thread::sleep_for(std::chrono::milliseconds(700));
  scratch.add("gate");
  EXPECT_EQ(reply.get().status, compiled);
  EXPECT_EQ(runs().size(), 1U);
  EXPECT_TRUE(eventually([&] { return !is_alive(process); }));
}

TEST_F(Lifetime, RequestsThatRaceWithAnIdleExitAreServed) {
  set("PERCH_IDLE_EXIT", "0.001");
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(compile(std::to_string(i)).error, "");
    std::this_thread::sleep_for(std::chrono::milliseconds(190 + 10 * i));
  }
}

TEST_F(Lifetime, ItExitsWhenItsDirectoryIsRemoved) {
  const pid_t process = start();
  remove_tree(daemon.cache_directory);
  EXPECT_TRUE(eventually([&] { return !is_alive(process); }));
  EXPECT_FALSE(exists(daemon.cache_directory));
}

TEST_F(Lifetime, AServerIsUsedButNeverStarted) {
  DaemonAddress remote{scratch / "other", "unix:" + daemon.cache_directory + "/perchd.sock",
                       daemon.environment};
  EXPECT_THAT(compile_through_courier(remote, {"module"}).error, HasSubstr("no perchd listens"));
  start();
  EXPECT_EQ(compile_through_courier(remote, {"first"}).status, cached);
  remote.server = "nonsense";
  EXPECT_THAT(compile_through_courier(remote, {"first"}).error, HasSubstr("unix:PATH"));
  EXPECT_FALSE(exists(remote.cache_directory));
}

} // namespace
} // namespace perch::test
