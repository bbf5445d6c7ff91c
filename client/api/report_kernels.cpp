#include "client/api/report_kernels.h"

#include "client/api/json.h"
#include "client/kernels/state.h"

namespace perch {
namespace {

using kernels::Record;

struct Entry {
  std::shared_ptr<const kernels::Code> code;
  DeviceName name;
  Record record;
};

/// Launches from before the module was ready join the later ones of the same kernel.
std::vector<Entry> entries_of(const Module& module) {
  auto lock = lock_state();
  if (!module.hand_written)
    return {};
  const kernels::Records records = module.hand_written->records;
  const std::shared_ptr<const kernels::Code> code = module.hand_written->code;
  lock.unlock();
  std::vector<Entry> entries;
  for (const auto& [key, record] : records) {
    DeviceName name{.source = key};
    if (code)
      if (const Result<std::size_t> index = find_name(code->kernel_names, key, "kernel"))
        name = code->kernel_names[*index];
    const auto same = std::ranges::find(entries, name, &Entry::name);
    if (same == entries.end()) {
      entries.push_back({code, std::move(name), record});
      continue;
    }
    Record other = record;
    if (key != name.symbol)
      std::swap(other, same->record);
    same->record.add(other);
  }
  return entries;
}

void describe_entry(JsonWriter& json, const Module& module, const Entry& entry) {
  const Record& record = entry.record;
  json.text("name", entry.name.source);
  if (!entry.name.symbol.empty())
    json.text("symbol", entry.name.symbol);
  json.text("module", module.name);
  json.object("runs", [&] {
    json.number("cuda", record.on_gpu);
    json.number("cpu", record.on_cpu);
  });
  json.number("not_run", record.not_run);
  json.object("fallbacks", [&] {
    for (std::size_t i = 0; i < record.reasons.size(); ++i)
      if (record.reasons[i] > 0)
        json.number(fallback_names[i], record.reasons[i]);
  });
  json.numbers("grid", record.last.grid);
  json.numbers("block", record.last.block);
  json.number("bytes_to_device", record.bytes_to_device);
  json.number("bytes_to_host", record.bytes_to_host);
  json.number("allocations", record.allocations);
  if (entry.code && entry.code->program.load.state == gpu::Preparation::ready)
    json.text("image", entry.code->program.image->form);
  // A failure in the background may have had no launch to report it to.
  const Setback* const setback = entry.code ? gpu::known_setback(entry.code->program) : nullptr;
  if (const std::string& error = setback ? setback->detail : record.error; !error.empty())
    json.text("error", error);
}

} // namespace

std::vector<std::string> describe_hand_written(const Module& module) {
  std::vector<std::string> kernels = module.past_kernels;
  for (const Entry& entry : entries_of(module)) {
    JsonWriter json;
    json.object({}, [&] { describe_entry(json, module, entry); });
    kernels.push_back(std::move(json).finish());
  }
  return kernels;
}

} // namespace perch
