#include "tests/sim/ptx/module.h"

#include "tests/sim/core/fault.h"
#include "tests/sim/core/limits.h"
#include "tests/sim/machine/services.h"
#include "tests/sim/ptx/body.h"
#include "tests/sim/ptx/declaration.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace perch::sim {
namespace {

class ModuleParser {
public:
  ModuleParser(std::string_view text, Program& program, DeviceMemory& memory)
      : tokens(text), program(program), memory(memory) {}

  void parse() {
    parse_header();
    while (!tokens.peek().empty())
      parse_directive();
  }

private:
  void parse_header() {
    tokens.expect(".version");
    const std::string_view version = tokens.peek();
    const Number number = tokens.number();
    if (number.form != Number::Form::double_precision)
      tokens.fail("expected a version such as 7.0");
    if (std::round(std::bit_cast<double>(number.bits) * 10) > limits::ptx_version)
      refuse(Status::unsupported_ptx_version, concat("PTX version ", version, " is newer than the driver"));

    tokens.expect(".target");
    const std::string_view target = tokens.name();
    if (!target.starts_with("sm_") ||
        std::from_chars(target.data() + 3, target.data() + target.size(), program.target).ec != std::errc())
      tokens.fail(concat("unknown target '", target, "'"));
    if (program.target > limits::compute_capability)
      refuse(Status::invalid_ptx,
             concat("target ", target, " is newer than the device, sm_", limits::compute_capability));
    while (tokens.accept(","))
      tokens.name();
    tokens.expect(".address_size");
    tokens.expect("64");
  }

  void parse_directive() {
    const bool is_extern = tokens.accept(".extern");
    if (!is_extern && !tokens.accept(".visible") && !tokens.accept(".weak"))
      tokens.accept(".common");
    const std::string_view directive = tokens.next();
    if (directive == ".entry" || directive == ".func") {
      parse_function(directive == ".entry", is_extern);
    } else if (directive == ".global" || directive == ".const") {
      parse_variable(directive == ".const" ? Space::constant : Space::global, is_extern);
    } else if (directive == ".shared") {
      declare_shared(tokens, parse_declaration(tokens), program, scope);
      tokens.expect(";");
    } else if (directive == ".file" || directive == ".pragma") {
      tokens.skip_line();
    } else if (directive == ".section") {
      while (!tokens.peek().empty() && tokens.peek() != "}")
        tokens.next();
      tokens.expect("}");
    } else {
      tokens.fail(concat("unknown directive '", directive, "'"));
    }
  }

  /// A number, an address, generic(address), or 0xFF00(address) for one byte of an address.
  uint64_t parse_initial_value(Type type) {
    if (tokens.at_number()) {
      const Number number = tokens.number();
      if (!tokens.accept("("))
        return bits_as(number, type);
      const uint64_t masked = parse_initial_value(b64) & number.bits;
      tokens.expect(")");
      return masked >> (std::countr_zero(number.bits) % 64);
    }
    const bool is_generic = tokens.accept("generic");
    if (is_generic)
      tokens.expect("(");
    const Term term = scope.find(tokens.name());
    if (term.is == Term::Is::function && !is_generic)
      return take_address(program, *term.function);
    if (term.is != Term::Is::variable)
      tokens.fail(concat("'", term.name, "' is not a declared variable"));
    if (is_generic)
      tokens.expect(")");
    return term.offset + (tokens.accept("+") || tokens.peek() == "-" ? tokens.number().bits : 0);
  }

  void parse_initialiser(Type type, std::vector<uint8_t>& bytes) {
    if (tokens.accept("{")) {
      do
        parse_initialiser(type, bytes);
      while (tokens.accept(","));
      return tokens.expect("}");
    }
    const uint64_t value = parse_initial_value(type);
    for (unsigned i = 0; i < type.size; ++i)
      bytes.push_back(value >> (8 * i));
  }

  void parse_variable(Space space, bool is_extern) {
    const Declaration declaration = parse_declaration(tokens);
    if (is_extern)
      tokens.fail(concat("undefined variable '", declaration.name, "'"));
    std::vector<uint8_t> bytes;
    if (tokens.accept("="))
      parse_initialiser(declaration.type, bytes);
    tokens.expect(";");
    const uint64_t size = declaration.size != 0 ? declaration.size : bytes.size();
    if (bytes.size() > size)
      tokens.fail(concat("too many values for '", declaration.name, "'"));
    program.constant_bytes += space == Space::constant ? size : 0;
    if (program.constant_bytes > limits::constant_bytes)
      tokens.fail(concat("more than ", limits::constant_bytes, " bytes of constant memory"));

    Buffer& buffer = memory.allocate(std::string(declaration.name), size);
    program.globals.push_back({buffer.name, buffer.address, size});
    buffer.is_constant = space == Space::constant;
    std::ranges::copy(bytes, buffer.bytes.get());
    std::memset(buffer.written.get(), 1, size);
    declare(tokens, declaration.name,
            {.is = Term::Is::variable, .space = space, .offset = buffer.address, .size = size}, scope);
  }

  std::vector<Slot> parse_parameters(Function& function, Scope& parameters) {
    std::vector<Slot> slots;
    if (!tokens.accept("(") || tokens.accept(")"))
      return slots;
    do {
      tokens.expect(".param");
      slots.push_back(declare_slot(
          tokens, parse_declaration(tokens), function.is_kernel ? Space::parameter : Space::local, true,
          function.is_kernel ? function.parameter_bytes : function.frame_bytes, parameters));
    } while (tokens.accept(","));
    tokens.expect(")");
    return slots;
  }

  Dim3 parse_extents() {
    Dim3 extents{tokens.count(), 1, 1};
    for (size_t axis = 1; axis < 3 && tokens.accept(","); ++axis)
      extents[axis] = tokens.count();
    return extents;
  }

  void parse_tuning(Function& function) {
    while (true) {
      if (tokens.accept(".maxntid")) {
        const Dim3 most = parse_extents();
        function.max_threads =
            std::min<uint64_t>(uint64_t{most[0]} * most[1] * most[2], limits::block_threads);
      } else if (tokens.accept(".reqntid")) {
        function.required_block = parse_extents();
      } else if (tokens.accept(".minnctapersm") || tokens.accept(".maxnreg")) {
        tokens.count();
      } else if (!tokens.accept(".noreturn")) {
        return;
      }
    }
  }

  void parse_function(bool is_kernel, bool is_extern) {
    Function header{.is_kernel = is_kernel};
    Scope parameters{.parent = &scope};
    if (!is_kernel)
      header.results = parse_parameters(header, parameters);
    const std::string_view name = tokens.name();
    header.name = name;
    header.parameters = parse_parameters(header, parameters);
    parse_tuning(header);
    if (is_extern && !is_kernel)
      find_service(header);

    Function* function = scope.find(name).function;
    if (!function) {
      function = &program.functions.emplace_back(header);
      declare(tokens, name, {.is = Term::Is::function, .function = function}, scope);
    }
    if (tokens.accept(";"))
      return;
    if (!function->code.empty())
      tokens.fail(concat("'", name, "' is defined twice"));
    *function = std::move(header);
    parse_body(tokens, parameters, program, *function);
  }

  Tokens tokens;
  Program& program;
  DeviceMemory& memory;
  Scope scope;
};

void check_calls(const Function& caller) {
  for (const Instruction& instruction : caller.code) {
    if (instruction.flow != Flow::call)
      continue;
    const Call& call = caller.calls[instruction.target];
    const Function* callee = call.callee;
    if (!callee)
      continue;
    if (callee->code.empty() && !callee->service)
      fail_at(instruction.line, concat("undefined function '", callee->name, "'"));
    if (!matches(call, *callee))
      fail_at(instruction.line, concat("the call does not match the parameters of '", callee->name, "'"));
  }
}

void gather_shared_variables(const Program& program, Function& kernel) {
  std::vector<const Function*> reached{&kernel};
  for (size_t i = 0; i < reached.size(); ++i)
    for (const Call& call : reached[i]->calls)
      for (const Function* callee : call.callee ? std::vector{call.callee} : program.pointees)
        if (std::ranges::find(reached, callee) == reached.end()) {
          reached.push_back(callee);
          kernel.shared_variables.insert(callee->shared_variables.begin(), callee->shared_variables.end());
        }
  for (const uint32_t variable : kernel.shared_variables)
    kernel.shared_bytes += program.shared_variables[variable].size;
  if (kernel.shared_bytes > limits::shared_bytes)
    violate(Status::invalid_ptx, concat("kernel ", kernel.name, " has ", kernel.shared_bytes,
                                        " bytes of shared memory, over the limit of ", limits::shared_bytes));
}

} // namespace

std::unique_ptr<Program> load_program(std::string_view ptx, DeviceMemory& memory) {
  auto program = std::make_unique<Program>();
  try {
    ModuleParser(ptx, *program, memory).parse();
    for (const Function* function : program->pointees)
      if (function->code.empty() && !function->service)
        violate(Status::invalid_ptx, concat("undefined function '", function->name, "'"));
    for (Function& function : program->functions) {
      check_calls(function);
      if (function.is_kernel)
        gather_shared_variables(*program, function);
    }
  } catch (...) {
    release_variables(*program, memory);
    throw;
  }
  return program;
}

void release_variables(const Program& program, DeviceMemory& memory) {
  for (const Variable& variable : program.globals)
    memory.release(variable.address);
}

} // namespace perch::sim
