#include "daemon/compiler/jscop/file.h"

#include "proto/choice_flags.h"

#include <fmt/format.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

constexpr int deepest_nesting = 32;

Result<std::string> decode(StringRef bytes) {
  const ArrayRef<char> raw(bytes.data(), bytes.size());
  std::string text;
  if (!hasUTF16ByteOrderMark(raw)) {
    bytes.consume_front("\xEF\xBB\xBF");
    return as_utf8(bytes);
  }
  if (!convertUTF16ToUTF8String(raw, text))
    return failure("it starts as UTF-16, but does not go on so");
  return text;
}

/// LLVM's parser recurses without a limit.
Result<> check_nesting(StringRef text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted && c == '\\')
      ++i;
    else if (c == '"')
      quoted = !quoted;
    else if (!quoted)
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > deepest_nesting)
      return failure(fmt::format("line {}, column {}: brackets nest more than {} deep",
                                 text.take_front(i).count('\n') + 1, i - text.rfind('\n', i),
                                 deepest_nesting));
  }
  return {};
}

Result<json::Value> parse_json(const std::string& text) {
  Expected<json::Value> value = json::parse(text);
  if (value)
    return std::move(*value);
  const std::string error = toString(value.takeError());
  SmallVector<StringRef> parts;
  if (!Regex(R"(^\[([0-9]+):([0-9]+), byte=[0-9]+\]: (.)(.*)$)").match(error, &parts))
    return failure(error);
  return failure(fmt::format("line {}, column {}: {}{}", parts[1].str(),
                             parts[2] == "0" ? "1" : parts[2].str(), parts[3].lower(), parts[4].str()));
}

void print_statement(json::OStream& out, const StatementEntry& statement) {
  out.attribute("name", statement.name);
  if (!statement.location.empty())
    out.attribute("location", statement.location);
  out.attribute("domain", statement.domain);
  out.attribute("schedule", statement.schedule);
  out.attribute("source_order", statement.source_order);
  out.attributeArray("accesses", [&] {
    for (const AccessEntry& access : statement.accesses.value_or(std::vector<AccessEntry>()))
      out.object([&] {
        out.attribute("kind", access.writes ? "write" : "read");
        out.attribute("relation", access.relation);
      });
  });
}

void print_scop(json::OStream& out, const Scop& scop) {
  out.attribute("name", scop.name);
  if (!scop.location.empty())
    out.attribute("location", scop.location);
  out.attribute("context", scop.context);
  out.attributeArray("arrays", [&] {
    for (const ArrayEntry& array : scop.arrays)
      out.object([&] {
        out.attribute("name", array.name);
        out.attribute("sizes", json::Array(array.sizes));
        out.attribute("type", array.type);
      });
  });
  out.attributeArray("statements", [&] {
    for (const StatementEntry& statement : scop.statements)
      out.object([&] { print_statement(out, statement); });
  });
}

} // namespace

// llvm::json finds these three by their name and their argument's namespace.
// NOLINTBEGIN(readability-identifier-naming, misc-use-anonymous-namespace)
static bool fromJSON(const json::Value& value, AccessEntry& access, json::Path path) {
  json::ObjectMapper object(value, path);
  std::string kind;
  if (!object || !object.map("kind", kind) || !object.map("relation", access.relation))
    return false;
  access.writes = kind == "write";
  if (access.writes || kind == "read")
    return true;
  path.field("kind").report("expected read or write");
  return false;
}

static bool fromJSON(const json::Value& value, StatementEntry& statement, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", statement.name) && object.map("schedule", statement.schedule) &&
         object.map("domain", statement.domain) && object.map("accesses", statement.accesses);
}

static bool fromJSON(const json::Value& value, Scop& scop, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", scop.name) && object.map("context", scop.context) &&
         object.map("statements", scop.statements);
}
// NOLINTEND(readability-identifier-naming, misc-use-anonymous-namespace)

std::string as_utf8(std::string_view text) {
  return json::isUTF8(text) ? std::string(text) : json::fixUTF8(text);
}

Result<std::vector<Scop>> parse(std::string_view bytes) {
  if (bytes.size() > largest_schedules)
    return failure(fmt::format("it is larger than {} MiB", largest_schedules >> 20));
  const Result<json::Value> value = decode(bytes).and_then(
      [](const std::string& text) { return check_nesting(text).and_then([&] { return parse_json(text); }); });
  if (!value)
    return failure(value.error());
  std::vector<Scop> scops;
  json::Path::Root root("jscop");
  if (!(value->getAsArray() ? fromJSON(*value, scops, root) : fromJSON(*value, scops.emplace_back(), root)))
    return failure(toString(root.getError()));
  return scops;
}

std::string print(std::span<const Scop> scops) {
  std::string text;
  raw_string_ostream stream(text);
  json::OStream out(stream, 2);
  const auto print_all = [&] {
    for (const Scop& scop : scops)
      out.object([&] { print_scop(out, scop); });
  };
  if (scops.size() == 1)
    print_all();
  else
    out.array(print_all);
  return text + "\n";
}

} // namespace perch::compiler::jscop
