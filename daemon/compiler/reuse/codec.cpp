#include "daemon/compiler/reuse/codec.h"

#include "daemon/compiler/reuse/nameless.h"

#include <stdexcept>

using namespace llvm;

namespace perch::compiler {
namespace {

/// `text` would not do: it leaves out unused parameters, and their order can sway the scheduler.
template <typename Object>
std::string printed(const Object& object, auto print) {
  if (object.is_null())
    return {};
  const std::unique_ptr<char, decltype(&std::free)> characters(print(object.get()), std::free);
  if (!characters)
    decline_as_too_complex();
  return characters.get();
}

} // namespace

void Writer::operator()(const std::string& text) {
  (*this)(text.size());
  bytes += text;
}

void Writer::operator()(const Function* function) {
  (*this)(function ? function->getName().str() : std::string());
}

void Writer::operator()(const Type* type) {
  std::string name;
  if (const auto* record = dyn_cast_or_null<StructType>(type))
    name = record->isPacked() ? "packed struct" : "struct";
  else if (const auto* array = dyn_cast_or_null<ArrayType>(type))
    name = "array " + std::to_string(array->getNumElements());
  else if (type)
    raw_string_ostream(name) << *type;
  (*this)(name);
  (*this)(type ? type->getNumContainedTypes() : 0U);
  for (const Type* part : type ? type->subtypes() : ArrayRef<Type*>())
    (*this)(part);
}

void Writer::operator()(const std::unique_ptr<Module>& module) {
  (*this)(nameless_text(*module));
}

void Writer::operator()(const isl::set& set) {
  (*this)(printed(set, isl_set_to_str));
}

void Writer::operator()(const isl::map& map) {
  (*this)(printed(map, isl_map_to_str));
}

void Writer::operator()(const isl::union_map& map) {
  (*this)(printed(map, isl_union_map_to_str));
}

void Writer::operator()(const isl::pw_aff& function) {
  (*this)(printed(function, isl_pw_aff_to_str));
}

void Writer::operator()(const isl::schedule& schedule) {
  (*this)(printed(schedule, isl_schedule_to_str));
}

void Reader::operator()(std::string& text) {
  std::size_t size = 0;
  (*this)(size);
  text = take(size);
}

void Reader::operator()(Function*& function) {
  std::string name;
  (*this)(name);
  function = module ? module->getFunction(name) : nullptr;
}

std::string_view Reader::take(std::size_t size) {
  if (size > bytes.size())
    throw std::runtime_error("a part is malformed; run perch cache clear");
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

} // namespace perch::compiler
