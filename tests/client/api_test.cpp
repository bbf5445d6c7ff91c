// Options, loading from bytes, lookups and reports.
#include "tests/client/checks.h"

#include <dlfcn.h>

#include <filesystem>
#include <fstream>

namespace perch::sample {
namespace {

TEST(Options, BadOnesAreNamed) {
  perch_options* options = perch_options_new();
  EXPECT_EQ(perch_options_set(options, "colour\n", "red"), PERCH_INVALID_ARGUMENT);
  EXPECT_STREQ(perch_last_error(), "there is no option named 'colour\\n'");
  EXPECT_EQ(perch_options_set(options, "device", "tpu"), PERCH_INVALID_ARGUMENT);
  EXPECT_STREQ(perch_last_error(), "device: 'tpu' is not one of auto, cuda, cpu, opencl");
  EXPECT_EQ(perch_options_set(options, "force", ""), PERCH_INVALID_ARGUMENT);
  EXPECT_EQ(perch_options_set(options, "force", nullptr), PERCH_INVALID_ARGUMENT);
  EXPECT_EQ(perch_options_set(options, "force", "Yes"), PERCH_OK);
  perch_options_free(options);
}

TEST(Options, ComeFromTheEnvironmentUnlessSet) {
  setenv("PERCH_DEVICE", "tpu", 1);
  perch_client* client = nullptr;
  EXPECT_EQ(perch_open(nullptr, &client), PERCH_INVALID_ARGUMENT);
  EXPECT_THAT(perch_last_error(), HasSubstr("PERCH_DEVICE: 'tpu'"));
  Host chosen(Settings{{"device", "opencl"}});
  setenv("PERCH_DEVICE", "cpu", 1);
  Host inherited;
  unsetenv("PERCH_DEVICE");
  for (Host* host : {&chosen, &inherited}) {
    host->load();
    EXPECT_TRUE(host->scales_right(100));
  }
  EXPECT_EQ(routes(chosen, "scale"), "cuda: 0, no opencl back end: 1");
  EXPECT_EQ(routes(inherited, "scale"), "cuda: 0, no cpu back end: 1");
}

TEST(Options, ALaterHeadersStructWorksUnlessItUsesANewField) {
  Host host;
  struct {
    perch_module_options known;
    long later;
  } options{host.module_options(), 0};
  options.known.size = sizeof options;
  const std::string bytes = encode(artifact());
  const auto load = [&] {
    return perch_load(host.client, bytes.data(), bytes.size(), &options.known, &host.module);
  };
  EXPECT_EQ(load(), PERCH_OK);
  options.later = 1;
  EXPECT_EQ(load(), PERCH_INVALID_ARGUMENT);
  options.known.size = 0;
  EXPECT_EQ(load(), PERCH_INVALID_ARGUMENT);
  EXPECT_EQ(host.module, nullptr);
}

TEST(Api, NullHandlesAreErrors) {
  perch_module* module = nullptr;
  perch_function function = nullptr;
  char* json = nullptr;
  for (const perch_status status :
       {perch_open(nullptr, nullptr), perch_submit(nullptr, "", 0, nullptr, &module), perch_wait(nullptr, 0),
        perch_load(nullptr, "", 0, nullptr, &module), perch_lookup(nullptr, "f", &function),
        perch_report(nullptr, &json), perch_write_report(nullptr)})
    EXPECT_EQ(status, PERCH_INVALID_ARGUMENT);
  EXPECT_EQ(perch_function_count(nullptr), 0U);
  perch_release(nullptr);
  perch_close(nullptr);
}

TEST(Api, LookupTellsReplacedFromUnchangedFromUnknown) {
  Host host;
  host.load();
  ASSERT_EQ(perch_function_count(host.module), 5U);
  EXPECT_STREQ(perch_function_name(host.module, 1), "add_to_block");
  EXPECT_EQ(perch_function_name(host.module, 5), nullptr);
  perch_function function = nullptr;
  EXPECT_EQ(perch_lookup(host.module, "scale", &function), PERCH_OK);
  EXPECT_EQ(perch_lookup(host.module, "main", &function), PERCH_UNCHANGED);
  EXPECT_EQ(function, nullptr);
  EXPECT_EQ(perch_lookup(host.module, "scael", &function), PERCH_UNKNOWN_FUNCTION);
  EXPECT_STREQ(perch_last_error(), "the module defines no function named 'scael'");
}

TEST(Load, AModuleWithNothingToReplaceIsReady) {
  Host host;
  host.load({.unchanged = {"main"}});
  EXPECT_EQ(perch_wait(host.module, 0), PERCH_OK);
  EXPECT_EQ(perch_function_count(host.module), 0U);
  EXPECT_EQ(report_of(host)["regions"], Json::array());
}

TEST(Load, OnlyDeclarationsFallBackToDlsym) {
  Host host;
  host.load();
  const auto import_at = host.function<ImportAt>("import_at");
  EXPECT_EQ(import_at(0), &host.factor);
  EXPECT_EQ(import_at(1), dlsym(RTLD_DEFAULT, "labs"));
  EXPECT_EQ(import_at(2), nullptr);

  Artifact changed = artifact();
  changed.imports[1].defined = true;
  EXPECT_EQ(host.try_load(changed), PERCH_UNAVAILABLE);
  EXPECT_STREQ(perch_last_error(), "the host gave no address for labs, which the module defines");
  changed.imports[1] = {.name = "nowhere"};
  EXPECT_EQ(host.try_load(changed), PERCH_UNAVAILABLE);
  EXPECT_THAT(perch_last_error(), HasSubstr("nowhere"));
}

TEST(Load, RefusesWhatCannotRunAndKeepsErrno) {
  Host host;
  const std::string bytes = encode(artifact());
  EXPECT_EQ(perch_load(host.client, bytes.data(), bytes.size() / 2, nullptr, &host.module), PERCH_REJECTED);
  EXPECT_THAT(perch_last_error(), HasSubstr("truncated"));
  Artifact changed = artifact();
  changed.cpu_level = "x86-64-v9";
  EXPECT_EQ(host.try_load(changed), PERCH_UNAVAILABLE);
  EXPECT_THAT(perch_last_error(), HasSubstr("needs a CPU of level x86-64-v9"));
  changed = artifact();
  changed.native = "not an object";
  errno = EDOM;
  EXPECT_EQ(host.try_load(changed), PERCH_UNAVAILABLE);
  EXPECT_EQ(errno, EDOM);
  EXPECT_THAT(perch_last_error(), HasSubstr("cannot load the artifact's native code"));
}

TEST(Load, EachInstanceIsACopyThatOutlivesItsClient) {
  Host first;
  first.load();
  ImportAt* second_import_at = nullptr;
  void* second_factor = nullptr;
  {
    Host second;
    second.factor = 5;
    second.load();
    EXPECT_TRUE(first.scales_right(50) && second.scales_right(50));
    second_import_at = second.function<ImportAt>("import_at");
    second_factor = &second.factor;
  }
  EXPECT_EQ(second_import_at(0), second_factor);
  EXPECT_EQ(first.function<ImportAt>("import_at")(0), &first.factor);
}

TEST(Load, AnUnusedModuleLeavesNothingBehind) {
  const auto footprint = [] {
    std::ifstream maps("/proc/self/maps");
    long count = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    for (std::string line; std::getline(maps, line);)
      count += line.find("perch-artifact") != std::string::npos;
    return count;
  };
  Host host;
  const long before = footprint();
  for (int i = 0; i < 20; ++i) {
    host.load();
    EXPECT_GT(footprint(), before);
    perch_release(host.module);
  }
  EXPECT_EQ(footprint(), before);
}

TEST(Report, TextStaysText) {
  Host host;
  Artifact changed = artifact();
  changed.regions[0].location.file = "a\"b\\\n\xff.c";
  host.load(changed);
  const Json region = region_of(host, "scale");
  EXPECT_EQ(region["file"], "a\"b\\\n\xef\xbf\xbd.c");
  EXPECT_EQ(region["line"], 7);
}

TEST(Report, OnlyValidUtf8IsKept) {
  const std::string bad = "\ufffd";
  const std::pair<std::string, std::string> cases[] = {
      {"\u00e9\u20ac\U0010ffff\x7f", "\u00e9\u20ac\U0010ffff\x7f"},
      {"\xc0\x80", bad + bad},                     // Too long a form.
      {"\xed\xa0\x80", bad + bad + bad},           // A surrogate.
      {"\xf4\x90\x80\x80", bad + bad + bad + bad}, // Past the last code point.
      {"\xe2\"\xe2\x82", bad + "\"" + bad + bad}}; // Cut short.
  Host host;
  Artifact changed = artifact();
  for (const auto& [given, shown] : cases) {
    changed.regions[0].location.file = given;
    host.load(changed);
    EXPECT_EQ(region_of(host, "scale")["file"], shown);
  }
}

TEST(Report, TheFileCoversReleasedModulesToo) {
  const TemporaryFolder folder = TemporaryFolder::create().value();
  const std::string path = folder.path() + "/a report.json";
  {
    Host host(Settings{{"report", path}});
    host.load();
    EXPECT_TRUE(host.scales_right(10));
    perch_release(host.module);
    host.load();
  }
  const Json report = Json::parse(read_file(path).value());
  EXPECT_EQ(report["artifact"], "cached");
  EXPECT_EQ(report["modules"].size(), 2U);
  EXPECT_EQ(report["regions"].size(), 8U);
  EXPECT_EQ(routes(report["regions"][0]), "cuda: 1");
}

TEST(Report, AnUnwritableFileIsAnError) {
  const Host host(Settings{{"report", "/nonexistent/report.json"}, {"log", "off"}});
  EXPECT_EQ(perch_write_report(host.client), PERCH_SYSTEM_ERROR);
  EXPECT_THAT(perch_last_error(), HasSubstr("/nonexistent/report.json"));
}

} // namespace
} // namespace perch::sample
