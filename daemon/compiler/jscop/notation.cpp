#include "daemon/compiler/jscop/notation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <isl/printer.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SaveAndRestore.h>

#include <cstdio>

using namespace llvm;

namespace perch::compiler::jscop {
namespace {

constexpr std::size_t longest_text = 64 << 10;
constexpr std::size_t longest_run = 200; // Of brackets, signs or words that isl's parser recurses into.

// isl reads these in any case.
constexpr StringLiteral keywords[] = {"and",    "ceil",    "ceild",    "exists", "false", "floor",
                                      "floord", "implies", "infinity", "infty",  "max",   "min",
                                      "mod",    "nan",     "not",      "or",     "rat",   "true"};

/// An identifier like `name` that is not yet `taken`.
std::string identifier(StringRef name, StringSet<>& taken) {
  std::string stem(name);
  std::ranges::replace_if(stem, [](char c) { return !isAlnum(c); }, '_');
  // isl prints iterators as i0, o0 and e0, and the statements are S0 and on.
  if (stem.empty() || isDigit(stem.front()))
    stem.insert(0, "v");
  else if (is_contained(keywords, StringRef(stem).lower()) || Regex("^[ioeS][0-9]+$").match(stem))
    stem += "_";
  std::string result = stem;
  for (unsigned copy = 2; !taken.insert(result).second; ++copy)
    result = fmt::format("{}_{}", stem, copy);
  return result;
}

isl::set with_parameters(isl::set set, const isl::space& from, const isl::space& to) {
  set = set.align_params(from);
  for (unsigned p = 0; p < count(to.dim(isl::dim::param)); ++p)
    set = set.set_dim_id(isl::dim::param, p, to.dim_id(isl::dim::param, p));
  return checked(set);
}

std::string take_text(char* characters) {
  const std::unique_ptr<char, decltype(&std::free)> owned(characters, std::free);
  if (!owned)
    decline_as_too_complex();
  return owned.get();
}

/// Refuses what isl's parser would ignore, or would work on with no regard for its quota or the stack.
Result<> check_text(StringRef text) {
  if (text.size() > longest_text)
    return failure(fmt::format("it is longer than {} KiB", longest_text >> 10));
  if (text.count('{') != 1 || text.count('}') != 1 || !text.rtrim().ends_with("}"))
    return failure("expected one pair of braces, and nothing after them");
  if (const auto* odd =
          find_if(text, [](char c) { return (!isPrint(c) && !isSpace(c)) || c == '^' || c == '#'; });
      odd != text.end())
    return failure(fmt::format("character {} has no meaning here", odd - text.begin() + 1));
  if (Regex("(^|[^[:alnum:]_])rat[^[:alnum:]_]", Regex::IgnoreCase).match(text))
    return failure("it must be over the integers");
  if (Regex("[0-9]{41}").match(text))
    return failure("a number has more than 40 digits");
  std::size_t depth = 0;
  for (const char c : text) {
    depth += (c == '(' || c == '[') - (depth > 0 && (c == ')' || c == ']'));
    if (depth > longest_run)
      return failure(fmt::format("brackets nest more than {} deep", longest_run));
  }
  if (StringRef(text.lower()).count("not") + text.count('!') > 10 * longest_run ||
      text.count('-') > 10 * longest_run)
    return failure("it has too many negations");
  return {};
}

/// isl tells of a syntax error only by printing it: "syntax error (1, 9): unknown identifier\ngot ident 'k'".
template <typename Object>
Result<Object> parse(isl::ctx context, const std::string& text) {
  if (const Result<> sane = check_text(text); !sane)
    return failure(sane.error());
  std::array<char, 256> printed{};
  Object object;
  {
    const std::unique_ptr<FILE, int (*)(FILE*)> sink(fmemopen(printed.data(), printed.size() - 1, "w"),
                                                     fclose);
    const SaveAndRestore redirect(stderr, sink ? sink.get() : stderr);
    isl_options_set_on_error(context.get(), ISL_ON_ERROR_WARN);
    object = Object(context, text);
    isl_options_set_on_error(context.get(), ISL_ON_ERROR_CONTINUE);
  }
  // The parser takes a spent quota for a syntax error. Then the least request fails too.
  checked(isl::val(context, 0));
  if (!object.is_null())
    return object;
  SmallVector<StringRef> parts;
  if (StringRef(printed.data()).contains("needs to be positive"))
    return failure("a divisor must be positive");
  if (!Regex("syntax error \\([0-9]+, ([0-9]+)\\): ([^\n]*)\n(got [^\n]*)?").match(printed.data(), &parts))
    return failure("isl cannot read it");
  return failure(fmt::format("isl cannot read it at character {}: {}{}{}", parts[1].str(), parts[2].str(),
                             parts[3].empty() ? "" : ", ", parts[3].str()));
}

} // namespace

Notation::Notation(const Nest& nest, const Site& site)
    : nest_(nest), inner_(parameter_ranges(nest).space()), outer_(isl::space::unit(nest.isl.get())) {
  StringSet<> taken;
  for (const std::string& name : site.parameter_names) {
    parameters_.push_back(identifier(name, taken));
    outer_ = checked(outer_.add_param(isl::id::alloc(nest.isl.get(), parameters_.back(), nullptr)));
  }
  for (std::size_t a = 0; a < nest.arrays.size(); ++a)
    arrays_.push_back(identifier(a < site.array_names.size() ? site.array_names[a] : "scratch", taken));
}

isl::set Notation::outward(const isl::set& set) const {
  return with_parameters(set, inner_, outer_);
}

Result<isl::set> Notation::inward(const isl::set& set) const {
  for (unsigned p = 0; p < count(set.dim(isl::dim::param)); ++p)
    if (const std::string name = checked(set.dim_id(isl::dim::param, p)).name();
        !is_contained(parameters_, name))
      return failure(
          fmt::format("unknown parameter '{}'; the nest has [{}]", name, fmt::join(parameters_, ", ")));
  return with_parameters(set, outer_, inner_);
}

std::string Notation::write(const isl::set& set) const {
  return take_text(isl_set_to_str(outward(set).get()));
}

std::string Notation::write(const isl::map& map) const {
  return take_text(isl_map_to_str(outward(map.wrap()).unwrap().get()));
}

isl::map Notation::named_elements(const Access& access) const {
  return checked(elements_of(nest_, access)
                     .set_range_tuple(isl::id::alloc(nest_.isl.get(), array(access.array), nullptr)));
}

std::string Notation::write_size(const isl::pw_aff& size) const {
  const isl::pw_aff simple = isl::manage(isl_pw_aff_gist_params(size.copy(), nest_.context.copy()));
  isl_pw_aff* named = isl_pw_aff_align_params(simple.copy(), inner_.copy());
  for (unsigned p = 0; p < parameters_.size(); ++p)
    named = isl_pw_aff_set_dim_id(named, isl_dim_param, p, outer_.dim_id(isl::dim::param, p).release());
  isl_printer* printer = isl_printer_set_output_format(isl_printer_to_str(nest_.isl.get()), ISL_FORMAT_C);
  printer = isl_printer_print_pw_aff(printer, isl::manage(named).get());
  char* characters = isl_printer_get_str(printer);
  isl_printer_free(printer);
  return take_text(characters);
}

Result<isl::set> Notation::read_set(const std::string& text) const {
  return parse<isl::set>(nest_.isl.get(), text).and_then([&](const isl::set& set) { return inward(set); });
}

Result<isl::map> Notation::read_map(const std::string& text) const {
  // A union, because isl gives no cause for a mix of spaces in a map.
  return parse<isl::union_map>(nest_.isl.get(), text)
      .and_then([&](const isl::union_map& all) -> Result<isl::map> {
        const std::vector<isl::map> maps = maps_of(all);
        if (maps.size() != 1)
          return failure(maps.empty() ? "it is empty"
                                      : "all its pieces must have the same names and lengths");
        return inward(maps.front().wrap()).map([](const isl::set& pairs) { return checked(pairs.unwrap()); });
      });
}

} // namespace perch::compiler::jscop
