#include "daemon/compiler/emit/opencl/tree.h"

#include <fmt/format.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>

#include <map>

using namespace llvm;

namespace perch::compiler::opencl {
namespace {

using Kind = Node::Kind;

class Printer {
public:
  explicit Printer(const StringMap<CType>& variables) : variables_(variables) {}

  std::string run(const Nodes& nodes) && {
    find_scopes(nodes);
    for (const auto& [name, scope] : scopes_)
      declared_at_[scope.first.back().node].push_back(name);
    print(nodes, 1);
    return std::move(text_);
  }

private:
  struct Position {
    const Nodes* list;
    const Node* node;
  };
  struct Scope {
    SmallVector<Position> first; // The way to the first mention, as far as the lists hold all mentions.
    bool in_one_node = true;
  };

  void mention(StringRef word) {
    const auto variable = variables_.find(word);
    if (variable == variables_.end())
      return;
    Scope& scope = scopes_.insert({variable->first(), {path_}}).first->second;
    std::size_t depth = 0;
    while (depth < std::min(path_.size(), scope.first.size()) && scope.first[depth].list == path_[depth].list)
      ++depth;
    scope.in_one_node = (scope.in_one_node || depth < scope.first.size()) &&
                        scope.first[depth - 1].node == path_[depth - 1].node;
    scope.first.truncate(depth);
  }

  void find_scopes(const Nodes& nodes) {
    for (const Node& node : nodes) {
      path_.push_back({&nodes, &node});
      if (node.kind == Kind::assignment || !node.start.empty())
        mention(node.name);
      for (const std::string* text : {&node.term.text, &node.start, &node.step})
        each_word(*text, [&](StringRef word) { mention(word); });
      find_scopes(node.body);
      find_scopes(node.otherwise);
      path_.pop_back();
    }
  }

  void line(unsigned depth, const std::string& text) { text_.append(2 * depth, ' ').append(text) += '\n'; }

  /// Returns the type to put in front of the node's own assignment, if that can be the declaration.
  std::string declare(const Node& node, unsigned depth) {
    std::string own;
    std::map<std::string, std::string> lists; // By type.
    const auto finish = [&](const std::string& type) {
      line(depth, type + std::exchange(lists[type], "") + ";");
    };
    for (StringRef name : declared_at_.lookup(&node)) {
      const std::string type = name_of(variables_.lookup(name)) + " ";
      if (name == node.name &&
          (node.kind == Kind::assignment || (!node.start.empty() && scopes_[name].in_one_node))) {
        own = type;
      } else {
        if (lists[type].size() > longest_operand)
          finish(type);
        lists[type] += (lists[type].empty() ? "" : ", ") + name.str();
      }
    }
    for (const auto& [type, names] : lists)
      finish(type);
    return own;
  }

  static std::string head_of(const Node& loop, const std::string& type) {
    if (loop.start.empty())
      return loop.term.text.empty() ? "for (;;)" : "while (" + loop.term.text + ")";
    std::string step = loop.name + " = " + loop.step;
    if (StringRef by = loop.step; by.consume_front(loop.name + " + ") && !by.contains(' '))
      step = by == "1" ? "++" + loop.name : loop.name + " += " + by.str();
    return fmt::format("for ({}{} = {}; {}; {})", type, loop.name, loop.start, loop.term.text, step);
  }

  void print_branch(const Node* branch, unsigned depth) {
    line(depth, "if (" + branch->term.text + ") {");
    print(branch->body, depth + 1);
    while (branch->otherwise.size() == 1 && branch->otherwise[0].kind == Kind::branch &&
           !declared_at_.contains(branch->otherwise.data())) {
      branch = branch->otherwise.data();
      line(depth, "} else if (" + branch->term.text + ") {");
      print(branch->body, depth + 1);
    }
    if (!branch->otherwise.empty()) {
      line(depth, "} else {");
      print(branch->otherwise, depth + 1);
    }
    line(depth, "}");
  }

  void print(const Nodes& nodes, unsigned depth) {
    for (const Node& node : nodes) {
      const std::string type = declare(node, depth);
      switch (node.kind) {
      case Kind::effect:
        line(depth, node.term.text + ";");
        break;
      case Kind::barrier:
        line(depth, "barrier(CLK_LOCAL_MEM_FENCE);");
        break;
      case Kind::assignment:
        line(depth, type + node.name + " = " + node.term.text + ";");
        break;
      case Kind::branch:
        print_branch(&node, depth);
        break;
      case Kind::loop:
        line(depth, head_of(node, type) + " {");
        print(node.body, depth + 1);
        line(depth, "}");
        break;
      case Kind::leave:
        line(depth, "break;");
        break;
      case Kind::repeat:
        line(depth, "continue;");
        break;
      case Kind::jump:
        line(depth, "goto " + node.name + ";");
        break;
      case Kind::label:
        line(depth - 1, node.name + ":;");
        break;
      }
    }
  }

  const StringMap<CType>& variables_;
  SmallVector<Position> path_;
  MapVector<StringRef, Scope> scopes_;
  DenseMap<const Node*, SmallVector<StringRef>> declared_at_;
  std::string text_;
};

} // namespace

std::string text_of(const Nodes& nodes, const StringMap<CType>& variables) {
  return Printer(variables).run(nodes);
}

} // namespace perch::compiler::opencl
