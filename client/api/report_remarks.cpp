#include "client/api/json.h"
#include "client/api/report.h"

namespace perch {
namespace {

void describe_loop(JsonWriter& json, const Remark& remark) {
  json.text("function", remark.function);
  if (remark.location.line) {
    json.text("file", remark.location.file);
    json.number("line", remark.location.line);
  } else {
    json.null("file");
    json.null("line");
  }
  json.number("loop", remark.loop);
  json.number("depth", remark.depth);
  json.boolean("offloaded", remark.offloaded);
  json.text("reason", remark.reason);
  json.text("message", remark.message);
  json.text("hint", remark.hint);
  json.array("notes", [&] {
    for (const std::string& note : remark.notes)
      json.text({}, note);
  });
  json.object("cpu", [&] {
    json.boolean("taken", remark.on_cpu);
    json.text("reason", remark.cpu_reason);
    json.text("message", remark.cpu_message);
  });
}

} // namespace

std::string remarks_on(const Artifact& artifact) {
  JsonWriter json;
  json.object({}, [&] {
    json.array("loops", [&] {
      for (const Remark& remark : artifact.remarks)
        json.object({}, [&] { describe_loop(json, remark); });
    });
  });
  return std::move(json).finish();
}

} // namespace perch
