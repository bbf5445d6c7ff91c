#include "daemon/compiler/reuse/region.h"

#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/reuse/nameless.h"
#include "daemon/compiler/reuse/names.h"
#include "daemon/compiler/reuse/parts.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

/// A part is the text of Site::code, and then this.
struct Outcome {
  Routed routed;
  Function* bind = nullptr;
  std::size_t loops = 0; // Analysis may add to Site::loops.
};

/// Without the options that reach the stages only through the nest, or not at all.
Target for_stages(Target target) {
  CompileOptions& options = target.options;
  options.entry_points.clear();
  options.choices.clear();
  options.schedules.clear();
  options.tunings.clear();
  options.keep_host_ir = false;
  return target;
}

/// A copy has none of the history that a module's text does not show: the order of each value's uses, and the
/// counter that makes new names unique.
void forget_history(std::unique_ptr<Module>& module, auto& users) {
  ValueToValueMapTy copies;
  std::unique_ptr<Module> copy = CloneModule(*module, copies);
  walk_only<Function*>(users, [&](Function*& function) {
    if (function && function->getParent() == module.get())
      function = cast<Function>(copies[function]);
  });
  copies.clear();
  module = std::move(copy);
}

/// A process that failed may only have been short of memory or disk.
bool blames_a_tool(const Routed& routed) {
  return routed.gpu.declined && is_contained({"back end", "ptxas"}, routed.gpu.declined->reason);
}

std::string pack(Routed routed, const Site& site) {
  std::string code = routed.function ? nameless_text(*site.code) : "";
  Outcome outcome{std::move(routed), site.bind, site.loops.size()};
  Writer writer;
  walking::each(writer, code, outcome);
  return std::move(writer.bytes);
}

Routed unpack(std::string_view part, Site& site, const Names& names) {
  Reader reader{part};
  std::string code;
  reader(code);
  if (!code.empty()) {
    site.code = parse_text(code, site.entry->getContext());
    reader.module = site.code.get();
  }
  Outcome outcome;
  walk(outcome, reader);
  walk_only<std::string>(outcome, [&](std::string& text) { text = names.restore(std::move(text)); });
  site.bind = outcome.bind;
  site.loops.resize(outcome.loops);
  return std::move(outcome.routed);
}

void give_number(Module& code, unsigned region) {
  for (GlobalValue& value : code.global_values())
    if (value.getName() == handle_name || (isa<Function>(value) && !value.isDeclaration()))
      value.setName(value.getName() + "." + Twine(region));
}

} // namespace

Routed find_or_compile(Lifted& lifted, Writer key, unsigned region, const RouteTools& tools,
                       function_ref<Routed(const RouteTools&)> stages) {
  Nest& nest = lifted.nest;
  Target target = for_stages(tools.target);
  add_to_key(key, nest, target, nest);
  Names names;
  Site anonymous = names.anonymous(lifted.site, key);

  const std::string part = tools.parts.find_or_make("region", hash(key.bytes), [&] {
    const auto show = [&](std::string_view stage, function_ref<std::string()> result) {
      tools.show(stage, [&] { return names.restore(result()); });
    };
    const unsigned timed_out = allowances_timed_out();
    forget_history(nest.code, nest);
    forget_history(anonymous.code, anonymous.bind);
    std::swap(lifted.site, anonymous);
    Routed routed = stages({target, tools.back_end, tools.chooser, tools.parts, show});
    std::swap(lifted.site, anonymous);
    const bool repeatable =
        allowances_timed_out() == timed_out && !blames_a_tool(routed) && !tools.back_end.was_interrupted();
    return Part{pack(std::move(routed), anonymous), repeatable};
  });
  Routed routed = unpack(part, lifted.site, names);
  if (routed.function)
    give_number(*lifted.site.code, region);
  return routed;
}

} // namespace perch::compiler
