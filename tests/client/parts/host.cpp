#include "tests/client/parts/host.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace perch::sample {
namespace {

template <typename... Arguments>
bool simulate(const char* call, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen(PERCH_SIMULATOR, RTLD_NOW), call))(
             arguments...) == 0;
}

/// The context is never released, which would end it for libperch too if that came later.
bool in_context(const std::function<bool()>& work) {
  void* context = nullptr;
  if (!simulate("cuInit", 0) || !simulate("cuDevicePrimaryCtxRetain", &context, 0) ||
      !simulate("cuCtxPushCurrent_v2", context))
    return false;
  const bool done = work() && simulate("cuCtxSynchronize");
  return simulate("cuCtxPopCurrent_v2", &context) && done;
}

} // namespace

void require(bool condition, const std::string& what) {
  if (!condition)
    throw std::runtime_error(what + " (libperch's last error: " + perch_last_error() + ")");
}

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 5000; ++tries, usleep(2000))
    if (holds())
      return true;
  return false;
}

std::int64_t simulated(const char* total) {
  void* const simulator = dlopen(PERCH_SIMULATOR, RTLD_NOW);
  require(simulator, "loading the simulator");
  return reinterpret_cast<std::int64_t (*)(const char*)>(dlsym(simulator, "perch_sim_total"))(total);
}

std::vector<double> ramp(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

GpuMemory::GpuMemory(const std::vector<double>& values, bool managed) : count_(values.size()) {
  constexpr unsigned attach_global = 1;
  require(in_context([&] {
            return (managed ? simulate("cuMemAllocManaged", &data_, bytes(), attach_global)
                            : simulate("cuMemAlloc_v2", &data_, bytes())) &&
                   simulate("cuMemcpyHtoD_v2", data_, values.data(), bytes());
          }),
          "allocating on the GPU");
}

GpuMemory::~GpuMemory() {
  in_context([&] { return simulate("cuMemFree_v2", data_); });
}

std::vector<double> GpuMemory::read() const {
  std::vector<double> values(count_);
  require(in_context([&] { return simulate("cuMemcpyDtoH_v2", values.data(), data_, bytes()); }),
          "reading from the GPU");
  return values;
}

Host::Host(const Settings& settings) {
  Settings all = settings;
  all.insert({{"cuda-library", PERCH_SIMULATOR}, {"cache-dir", cache.path()}, {"force", "1"}});
  const std::unique_ptr<perch_options, void (*)(perch_options*)> options(perch_options_new(),
                                                                         perch_options_free);
  for (const auto& [name, value] : all)
    require(perch_options_set(options.get(), name.c_str(), value.c_str()) == PERCH_OK, name);
  require(perch_open(options.get(), &client) == PERCH_OK, "opening");
}

perch_module_options Host::module_options() {
  return {.size = sizeof(perch_module_options),
          .resolve = [](void* self, const char* name) -> void* {
            return std::strcmp(name, "factor") == 0 ? &static_cast<Host*>(self)->factor : nullptr;
          },
          .context = this};
}

perch_status Host::try_load(const Artifact& artifact) {
  const std::string bytes = encode(artifact);
  const perch_module_options options = module_options();
  return perch_load(client, bytes.data(), bytes.size(), &options, &module);
}

void Host::load(const Artifact& artifact) {
  require(try_load(artifact) == PERCH_OK, "loading");
}

void Host::submit(const std::string& ir) {
  const perch_module_options options = module_options();
  require(perch_submit(client, ir.data(), ir.size(), &options, &module) == PERCH_OK, "submitting");
}

bool Host::scales_right(long n) const {
  std::vector<double> expected = ramp(n);
  std::vector<double> to(n, -1);
  function<Scale>("scale")(n, to.data(), expected.data());
  for (double& value : expected)
    value *= factor;
  return to == expected;
}

bool Host::adds_right(long steps, long rows, long columns, long pitch) const {
  std::vector<double> a = ramp(2 * (rows + 2) * std::max(std::abs(pitch), columns));
  std::vector<double> expected = a;
  function<AddToBlock>("add_to_block")(steps, rows, columns, pitch, &a[a.size() / 2]);
  add_to_block(steps, rows, columns, pitch, &expected[a.size() / 2]);
  return a == expected;
}

bool Host::chains_right(long n) const {
  std::vector<double> all = ramp(4 * n);
  std::vector<double> expected = all;
  function<Chain>("chain")(n, all.data(), &all[n], &all[2 * n], &all[3 * n]);
  chain(n, expected.data(), &expected[n], &expected[2 * n], &expected[3 * n]);
  return all == expected;
}

std::string Host::report() const {
  char* json = nullptr;
  require(perch_report(module, &json) == PERCH_OK, "reporting");
  const std::unique_ptr<char, void (*)(char*)> owner(json, perch_free);
  return json;
}

void Host::set_reply(const std::string& bytes) const {
  require(write_file(cache.path() + "/reply", bytes).has_value(), "writing a file");
}

void Host::hold_courier(bool held) const {
  if (held)
    require(write_file(cache.path() + "/hold", "").has_value(), "writing a file");
  else
    remove_tree(cache.path() + "/hold");
}

bool Host::courier_was_asked() const {
  return access((cache.path() + "/request").c_str(), F_OK) == 0;
}

} // namespace perch::sample
