#include "daemon/compiler/reuse/names.h"

#include <charconv>

namespace perch::compiler {
namespace {

// Around a name's number. Nothing else that the stages write holds the first, not even a cubin.
constexpr std::string_view opening = "\x02perch.name.";
constexpr char closing = '\x03';

} // namespace

// Equal names share one, since a stage may compare them.
std::string Names::placeholder(const std::string& name) {
  if (name.empty())
    return name;
  const std::size_t number = llvm::find(names_, name) - names_.begin();
  if (number == names_.size())
    names_.push_back(name);
  return std::string(opening) + std::to_string(number) + closing;
}

Site Names::anonymous(Site& site, Writer& key) {
  // Stops compiling when a field is added. Leave it out below if only splicing or the remarks need it.
  // Otherwise copy it, and add it to the key.
  auto& [entry, exit, blocks, slots, arguments, code, bind, loops, array_names, parameter_names,
         statement_locations, inner_loops, roaming] = site;
  Site seen;
  seen.code = std::move(code);
  seen.bind = bind;
  seen.loops.resize(loops.size());
  seen.statement_locations.resize(statement_locations.size());
  seen.inner_loops.resize(inner_loops.size());
  for (const std::string& name : array_names)
    seen.array_names.push_back(placeholder(name));
  for (const std::string& name : parameter_names)
    seen.parameter_names.push_back(placeholder(name));
  seen.roaming = placeholder(roaming);
  walking::each(key, seen.code, seen.bind, seen.loops, seen.statement_locations, seen.inner_loops,
                seen.array_names, seen.parameter_names, seen.roaming);
  return seen;
}

std::string Names::restore(std::string text) const {
  for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos;) {
    std::size_t number = 0;
    const char* end = std::from_chars(&text[at + opening.size()], text.data() + text.size(), number).ptr;
    const std::string& name = names_.at(number);
    text.replace(at, end + 1 - &text[at], name);
    at += name.size();
  }
  return text;
}

} // namespace perch::compiler
