// A kernel under construction: turns values into bodies, and collects the parameters and the nodes that they use.
#pragma once

#include "ir/generate.h"
#include "passes/build_kernel.h"

namespace ingot {

class KernelDraft {
 public:
  KernelDraft(const Graph& graph, const Fusion& fusion, Storage& storage)
      : graph_(graph), fusion_(fusion), storage_(storage) {}

  int parameter(Value value, bool written);
  void cover(Value value) { covered_.insert(value); }

  // With `from_constants`, it also computes the values that have a buffer.
  Body body(const std::function<Local(BodyBuilder&, Inliner&)>& compute, bool from_constants = false);
  Body element_of(Value value, const Coordinates& at);
  // Computes the group's members, and stores those that are to be stored.
  Body members(const Group& group);
  // An operand of the group's product.
  RowOperand rows_of(const Group& group, int index);

  // The problem's kernel has only its skeleton. `group` is the one that gives it its name.
  BuiltKernel finish(Problem problem, const Scheduling& scheduling, const Group& group, Expr flops) &&;

 private:
  void store(BodyBuilder& builder, Inliner& inliner, Value member, const Coordinates& place, Local element) const;
  std::string name(const Node& anchor) const;
  void list_nodes();

  const Graph& graph_;
  const Fusion& fusion_;
  Storage& storage_;
  BuiltKernel built_;
  std::map<Value, Local> computed_;
  std::set<Value> covered_;
};

}  // namespace ingot
