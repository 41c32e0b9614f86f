#include "passes/contests.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/sizes.h"
#include "passes/candidates.h"
#include "passes/trial_sizes.h"

namespace ingot {
namespace {

constexpr size_t kMostParameters = 128;  // that a recording of a launch has room for

// Keeps what the chip runs for those rows, so that a trial compiles nothing else.
void keep_only_what_runs(Skeleton& skeleton, const Field& field) {
  if (auto* gemm = std::get_if<GemmSkeleton>(&skeleton)) {
    GemmSchedule kept = *std::ranges::lower_bound(gemm->schedules, field.rows.high, {}, &GemmSchedule::most_rows);
    kept.most_rows = field.rows.high;
    if (!field.has_wgmma()) kept.hopper.reset();
    gemm->schedules = {kept};
  }
  if (auto* attention = std::get_if<AttentionSkeleton>(&skeleton)) {
    if (!field.has_wgmma()) attention->hopper.reset();
    attention->variants.clear();
    if (field.rows.high > 1) attention->single_row.reset();
    // A trial's random lengths would leave two keys in sight. Without the window, it works as on a full cache.
    if (attention->window && attention->window->follows_data()) {
      attention->window.reset();
      if (attention->single_row) attention->single_row->keeps_to_window = false;
    }
  }
}

class Planner {
 public:
  Planner(const Program& program, const Scheduling& scheduling, const ContestOptions& options)
      : program_(program), scheduling_(scheduling), options_(options), sizes_(trial_sizes(program)) {}

  void plan(int index, const Problem& problem) {
    const Kernel& kernel = program_.kernels[index];
    const auto* gemm = std::get_if<GemmSkeleton>(&kernel.skeleton);
    if (options_.skipped_kinds.contains(std::string(gemm && gemm->a.inside ? "convolution" : kernel.kind())) ||
        kernel.parameters.size() > kMostParameters)
      return;
    const Launch& launch = *std::ranges::find(program_.launches, index, &Launch::kernel);
    const Skeleton scheduled = estimate_schedule(problem, scheduling_);
    const std::vector<Interval> bands = bands_of(scheduled, scheduling_.variants);
    for (const Interval& rows : bands) {
      Contest contest{.kernel = index,
                      .rows = rows,
                      .launches = static_cast<int>(std::ranges::count(program_.launches, index, &Launch::kernel)),
                      .is_largest = &rows == &bands.back() && !launch.is_shortcut,
                      .courses = courses(problem, scheduled, launch, rows)};
      if (contest.courses.empty()) continue;
      for (size_t slot = 0; slot < problem.kernel.parameters.size(); ++slot) {
        const Buffer& buffer = program_.buffers[launch.buffers[slot]];
        contest.is_cold.push_back(buffer.kind == Buffer::Kind::kWeight || buffer.state);
      }
      for (const Architecture& chip : program_.target.architectures)
        add(contest, {problem, scheduled, program_.target, chip, rows, options_.libraries});
    }
  }

  std::vector<Contest> contests;

 private:
  void add(Contest contest, const Field& field) {
    contest.architecture = field.chip.name;
    for (const Candidate& candidate : list_candidates(field)) {
      Skeleton skeleton = field.scheduled;
      candidate.apply(skeleton);
      keep_only_what_runs(skeleton, field);
      contest.contestants.push_back(
          {candidate.name, candidate.seconds, complete_kernel(field.problem, std::move(skeleton))});
    }
    if (contest.contestants.size() > 1) contests.push_back(std::move(contest));
  }

  // The smallest, the middle and the largest of the sizes that have such rows. An attention's speed also depends on how
  // its work is shared between batch and sequence, so it gets the corners too; but no size that one of its variants
  // serves, where a winner would never run.
  std::vector<Course> courses(const Problem& problem, const Skeleton& scheduled, const Launch& launch,
                              Interval rows) const {
    const bool has_found_sizes = std::ranges::any_of(problem.kernel.expressions(), mentions_found_size);
    std::vector<Course> all;
    const auto add = [&](const SizeValues& values, size_t scale) {
      const auto at = [&](Expr expr) { return value_at(expr, program_, values); };
      const int64_t count = at(dispatched_rows(problem.kernel.skeleton));
      const auto* attention = std::get_if<AttentionSkeleton>(&scheduled);
      const auto serves = [&](const AttentionVariant& variant) { return at(variant.condition) != 0; };
      if (attention && (count > 1 || !attention->single_row) && std::ranges::any_of(attention->variants, serves))
        return;
      Course course{label(problem.kernel, values), static_cast<int>(scale), values};
      if (count < rows.low || count > rows.high || std::ranges::count(all, course.label, &Course::label) > 0) return;
      for (size_t slot = 0; slot < problem.kernel.parameters.size(); ++slot) {
        const TensorType& type = program_.buffers[launch.buffers[slot]].type;
        const bool is_known = !has_found_sizes && std::ranges::none_of(type.shape, mentions_found_size);
        course.bytes.push_back(is_known ? byte_size(type.element, at(element_count(type.shape)))
                                        : largest_byte_size(type));
      }
      if (std::ranges::min(course.bytes) >= 0) all.push_back(std::move(course));
    };
    const std::vector<SizeValues>& rising = has_found_sizes ? sizes_.found : sizes_.rising;
    for (size_t step = 0; step < rising.size(); ++step) add(rising[step], 3 * step / rising.size());
    if (all.size() > 3) all = {all.front(), all[all.size() / 2], all.back()};
    if (all.empty() || has_found_sizes || problem.kernel.kind() != "attention") return all;
    const auto largest = std::ssize(all) - 1;
    for (const SizeValues& corner : sizes_.corners) add(corner, 1);
    std::rotate(all.begin() + largest, all.begin() + largest + 1, all.end());
    return all;
  }

  std::string label(const Kernel& kernel, const SizeValues& values) const {
    Symbols symbols;
    for (const Expr expr : kernel.expressions()) add_symbols(expr, symbols);
    std::set<std::string> parts;
    for (const Atom* each : symbols)
      parts.insert(fmt::format("{}={}", each->name, value_at(Expr(each), program_, values)));
    return parts.empty() ? "fixed" : fmt::to_string(fmt::join(parts, ","));
  }

  const Program& program_;
  const Scheduling& scheduling_;
  const ContestOptions& options_;
  TrialSizes sizes_;
};

}  // namespace

std::vector<Contest> plan_contests(const Program& program, const std::map<std::string, Problem>& problems,
                                   const Scheduling& scheduling, const ContestOptions& options) {
  Planner planner(program, scheduling, options);
  for (int index = 0; const Kernel& kernel : program.kernels) planner.plan(index++, problems.at(kernel.tuning.key));
  return std::move(planner.contests);
}

}  // namespace ingot
