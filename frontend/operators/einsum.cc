// Einsum, as a chain of matrix products from the left.
#include <algorithm>
#include <cctype>
#include <ranges>

#include "frontend/operators/matrix.h"

namespace ingot {
namespace {

// A letter for each axis. The axes under "..." get the codes 1, 2, ... from the last one back.
using Labels = std::string;

struct Labelled {
  Operand operand;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Keep>
Labels filtered(Labels labels, Keep keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

Labels ellipsis(int count) {
  Labels labels;
  for (int code = count; code > 0; --code) labels += static_cast<char>(code);
  return labels;
}

Labels with_ellipsis(std::string term, int count) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, [](unsigned char c) { return std::isalpha(c); })) refuse("the equation is not valid");
  return dots == std::string::npos ? term : term.insert(dots, ellipsis(count));
}

class Einsum {
 public:
  explicit Einsum(OnnxNode& node) : node_(node) {
    const std::string equation = filtered(node.get<std::string>("equation"), [](char c) { return c != ' '; });
    const size_t arrow = equation.find("->");
    std::vector<std::string> terms(1);
    for (const char c : equation.substr(0, arrow)) c == ',' ? void(terms.emplace_back()) : terms.back().push_back(c);
    if (terms.size() != node.inputs.size()) refuse("the equation needs a term for each input");
    Labels all;
    for (size_t index = 0; index < terms.size(); ++index) all += add_input(node.input(index), terms[index]);

    const auto dotted =
        static_cast<int>(std::ranges::count_if(extents_, [](const auto& entry) { return entry.first < 'A'; }));
    result_ = arrow == std::string::npos ? ellipsis(dotted) : with_ellipsis(equation.substr(arrow + 2), dotted);
    for (const char label : std::views::keys(extents_)) {
      if (arrow == std::string::npos && label >= 'A' && std::ranges::count(all, label) == 1) result_ += label;
    }
    for (const char label : result_) {
      if (!has(all, label) || std::ranges::count(result_, label) > 1) refuse("the equation's result is not valid");
    }
  }

  Operand run() {
    Labelled total = inputs_[0];
    for (size_t next = 1; next < inputs_.size(); ++next) {
      Labels needed = result_;
      for (const Labelled& later : std::span(inputs_).subspan(next + 1)) needed += later.labels;
      const Labelled left = summed(total, needed + inputs_[next].labels);
      total = multiply(left, summed(inputs_[next], needed + total.labels), needed);
    }
    return arranged(summed(total, result_), result_);
  }

 private:
  Labels add_input(const Operand& operand, const std::string& term) {
    Labels labels = with_ellipsis(term, operand.rank() + 3 - static_cast<int>(term.size()));
    if (labels.size() != operand.shape.size())
      refuse("term {} does not fit an input of {} axes", quote(term), operand.rank());
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      Expr& extent = extents_.emplace(labels[axis], 1).first->second;
      extent = node_.broadcast({extent}, {operand.shape[axis]})[0];
    }
    inputs_.push_back({operand, labels});
    return labels;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  // A view with the given axes: that transposes, broadcasts, and takes the diagonal of a repeated label.
  Operand arranged(const Labelled& source, const Labels& labels) {
    return node_.view(source.operand, shape_of(labels), [&](const Coordinates& at) {
      Coordinates indices;
      for (const char label : source.labels) indices.push_back(at[labels.find(label)]);
      return node_.broadcast_source(source.operand.shape, shape_of(source.labels), indices);
    });
  }

  // Sums over the labels that nothing needs; the others appear once each.
  Labelled summed(const Labelled& source, const Labels& needed) {
    Labels kept;
    Labels dropped;
    for (const char label : source.labels) {
      if (!has(kept + dropped, label)) (has(needed, label) ? kept : dropped) += label;
    }
    std::vector<int> axes;
    while (axes.size() < dropped.size()) axes.push_back(static_cast<int>(kept.size() + axes.size()));
    return {node_.reshape(node_.reduce(Op::kAdd, arranged(source, kept + dropped), axes), shape_of(kept)), kept};
  }

  Labelled multiply(const Labelled& a, const Labelled& b, const Labels& needed) {
    const Labels batch = filtered(a.labels, [&](char label) { return has(b.labels, label) && has(needed, label); });
    const Labels depth = filtered(a.labels, [&](char label) { return has(b.labels, label) && !has(needed, label); });
    const Labels rows = filtered(a.labels, [&](char label) { return !has(b.labels, label); });
    const Labels columns = filtered(b.labels, [&](char label) { return !has(a.labels, label); });
    const Labels labels = batch + rows + columns;
    if (depth.empty() || bit_width(compute_type(a.operand.type)) < 32) {
      const Operand left = arranged(a, labels + depth);
      return summed({node_.apply(Op::kMul, left, arranged(b, labels + depth)), labels + depth}, labels);
    }
    const auto matrices = [&](const Labelled& side, const Labels& own) {
      return node_.reshape(
          arranged(side, batch + own + depth),
          joined({shape_of(batch), Shape{element_count(shape_of(own)), element_count(shape_of(depth))}}));
    };
    const Operand left = matrices(a, rows);
    return {node_.reshape(contract(node_, left, matrices(b, columns)), shape_of(labels)), labels};
  }

  OnnxNode& node_;
  std::vector<Labelled> inputs_;
  std::map<char, Expr> extents_;
  Labels result_;
};

}  // namespace

OperatorTable einsum_operators() {
  return {{"Einsum", [](OnnxNode& node) { return Outputs{Einsum(node).run()}; }}};
}

}  // namespace ingot
