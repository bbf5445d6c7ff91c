#include "support/cache_directory.h"
#include "support/environment.h"
#include "support/hash.h"
#include "support/host_cpu.h"
#include "support/text.h"
#include "support/toolchain.h"
#include "tests/support/scratch.h"

#include <gmock/gmock.h>
#include <grp.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace perch::test {
namespace {

using testing::HasSubstr;

TEST(Hash, IsBlake2b256) {
  EXPECT_EQ(to_hex(hash("abc")), "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
}

TEST(Hash, KeepsFieldsApart) {
  EXPECT_NE(FieldHasher().add("a", "bc").finish(), FieldHasher().add("ab", "c").finish());
}

TEST(Text, CannotForgeALine) {
  EXPECT_EQ(one_line("a\nb\r\x1b[2Jü"), "a\\nb\\x0d\\x1b[2Jü");
}

TEST(Files, ErrorsNameThePath) {
  const Scratch scratch;
  EXPECT_EQ(error_of(read_file(scratch.path())), "cannot read " + scratch.path() + ": Is a directory");
  EXPECT_EQ(error_of(write_file("/dev/full", "x")), "cannot write /dev/full: No space left on device");
}

TEST(Files, RemovingATreeFollowsNoLink) {
  const Scratch scratch;
  const std::string kept = scratch.add("kept/file");
  scratch.add("doomed/deep/file");
  ASSERT_EQ(symlink((scratch / "kept").c_str(), (scratch / "doomed/link").c_str()), 0);
  remove_tree(scratch / "doomed");
  EXPECT_FALSE(exists(scratch / "doomed"));
  EXPECT_TRUE(exists(kept));
}

TEST(CacheDirectory, IsChosenInOrder) {
  const Scratch scratch;
  const ScopedVariable no_choice("PERCH_CACHE_DIR", "");
  const ScopedVariable relative("XDG_CACHE_HOME", "relative");
  const ScopedVariable no_home("HOME", scratch / "absent");
  EXPECT_EQ(default_cache_directory(), "/tmp/perch-" + std::to_string(geteuid()));
  const ScopedVariable home("HOME", scratch.path());
  EXPECT_EQ(default_cache_directory(), scratch / ".cache/perch");
  const ScopedVariable caches("XDG_CACHE_HOME", "/caches");
  EXPECT_EQ(default_cache_directory(), "/caches/perch");
  const ScopedVariable choice("PERCH_CACHE_DIR", "mine");
  EXPECT_EQ(default_cache_directory(), real_path(".") + "/mine");
}

TEST(CacheDirectory, MustBePrivate) {
  const Scratch scratch;
  const std::string directory = scratch / "a b/c";
  EXPECT_FALSE(must(check_cache_directory(directory)));
  must(create_cache_directory(directory));
  EXPECT_TRUE(must(check_cache_directory(directory)));
  for (const mode_t mode : {0707, 01777}) {
    chmod(directory.c_str(), mode);
    EXPECT_THAT(error_of(create_cache_directory(directory)), HasSubstr("not private"));
  }
  EXPECT_THAT(error_of(create_cache_directory(scratch.add("file"))), HasSubstr("not a directory"));
}

TEST(CacheDirectory, MustNotBeAStrangers) {
  const Scratch scratch;
  if (chown(scratch.path().c_str(), geteuid() + 1, -1) != 0)
    GTEST_SKIP() << "only root can give a folder away";
  EXPECT_THAT(error_of(check_cache_directory(scratch.path())), HasSubstr("another user"));
}

TEST(CacheDirectory, MayBeWritableByAGroupOfItsOwnerAlone) {
  const passwd* const user = getpwnam("daemon");
  const group* const team = getgrnam("daemon");
  if (!user || !team || user->pw_gid != team->gr_gid || team->gr_mem[0])
    GTEST_SKIP() << "no account is known to have a group to itself";
  const Scratch scratch;
  struct stat file{};
  file.st_mode = 0775;
  EXPECT_TRUE(others_can_write(scratch.path(), file)) << "root's group";
  file.st_uid = user->pw_uid;
  file.st_gid = user->pw_gid + 1;
  EXPECT_TRUE(others_can_write(scratch.path(), file)) << "another's group";
  file.st_gid = user->pw_gid;
  EXPECT_FALSE(others_can_write(scratch.path(), file));

  // A version, then pairs of rights with a tag, and an id: the owner, this user, the group, the mask, others.
  const std::uint32_t list[] = {2, 0x70001, 0, 0x70002, geteuid(), 0x70004, 0, 0x70010, 0, 0x20, 0};
  if (setxattr(scratch.path().c_str(), "system.posix_acl_access", list, sizeof list, 0) == 0)
    EXPECT_TRUE(others_can_write(scratch.path(), file)) << "an access control list";
}

TEST(CacheDirectory, IsNotPutInAHomeThatIsNotTheUsers) {
  const Scratch scratch;
  const ScopedVariable no_choice("PERCH_CACHE_DIR", "");
  const ScopedVariable no_caches("XDG_CACHE_HOME", "");
  const ScopedVariable home("HOME", scratch.path());
  const std::string elsewhere = "/tmp/perch-" + std::to_string(geteuid());
  ASSERT_EQ(geteuid() == 0 ? chown(scratch.path().c_str(), 1, -1) : chmod(scratch.path().c_str(), 0500), 0);
  EXPECT_EQ(default_cache_directory(), elsewhere);
}

TEST(Environment, ASwitchTakesOnlyItsWords) {
  EXPECT_TRUE(must(parse_switch("Yes")));
  EXPECT_FALSE(must(parse_switch("off")));
  const ScopedVariable force("PERCH_FORCE", "n");
  EXPECT_FALSE(compile_options_from_environment().force);
  EXPECT_THAT(error_of(check_compile_variables()), HasSubstr("PERCH_FORCE: 'n' is not one of"));
}

TEST(HostCpu, AgreesWithTheCompilersRuntime) {
  EXPECT_EQ(host_supports("x86-64-v3"), __builtin_cpu_supports("x86-64-v3") != 0);
  EXPECT_EQ(host_cpu_level() == "x86-64-v4", __builtin_cpu_supports("x86-64-v4") != 0);
  EXPECT_FALSE(host_supports("native"));
}

TEST(Environment, GivesTheCompileOptions) {
  const ScopedVariable arch("PERCH_GPU_ARCH", "sm_90");
  const ScopedVariable force("PERCH_FORCE", "Off");
  const ScopedVariable exact("PERCH_EXACT_MATH", "1");
  const ScopedVariable libdevice("PERCH_LIBDEVICE", "here.bc");
  EXPECT_EQ(compile_options_from_environment(), (CompileOptions{.cpu_level = host_cpu_level(),
                                                                .cache_class = host_cache_class(),
                                                                .gpu_arch = "sm_90",
                                                                .libdevice = real_path(".") + "/here.bc",
                                                                .exact_math = true}));
}

TEST(Toolchain, AChoiceEndsTheSearch) {
  const Scratch scratch;
  EXPECT_EQ(find_ptxas(scratch.add("my ptxas")), scratch / "my ptxas");
  EXPECT_EQ(find_ptxas(scratch / "absent"), "");
  EXPECT_EQ(find_libdevice(scratch.path()), "");
  EXPECT_EQ(find_linker("none"), "");
}

TEST(Toolchain, SearchesBesideTheProgramsThenInCudaHome) {
  const Scratch scratch;
  const ScopedVariable home("CUDA_HOME", scratch.path());
  const auto expected = [&](const std::string& file) {
    const std::string beside = parent_path(program_folder()) + "/cuda/" + file;
    return exists(beside) ? beside : scratch.add(file);
  };
  const std::string ptxas = expected("bin/ptxas");
  const std::string libdevice = expected("nvvm/libdevice/libdevice.10.bc");
  EXPECT_EQ(find_ptxas(""), ptxas);
  EXPECT_EQ(find_libdevice(""), libdevice);
}

} // namespace
} // namespace perch::test
