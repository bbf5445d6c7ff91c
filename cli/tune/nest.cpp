#include "cache/tunings.h"
#include "cli/format.h"
#include "cli/tune/search.h"
#include "cli/tune/tune.h"
#include "proto/choice_text.h"
#include "support/hash.h"

#include <algorithm>
#include <set>

namespace perch::cli {
namespace {

using Status = Tried::Status;
using Outcome = Tuned::Outcome;

constexpr Seconds cheap_run{1};

bool same_subject(const Tuning& a, const Tuning& b) {
  return std::tie(a.nest, a.route, a.device, a.size_class, a.parameters) ==
         std::tie(b.nest, b.route, b.device, b.size_class, b.parameters);
}

/// Null if the compiler refused the choices.
const RegionInfo* variant_in(const Artifact& artifact, const Tuning& tuning) {
  const auto found = std::ranges::find_if(artifact.regions, [&](const RegionInfo& region) {
    return region.is_variant() && region.nest == tuning.nest;
  });
  return found == artifact.regions.end() ? nullptr : &*found;
}

/// Equal for choices that come to the same thing.
Digest fingerprint(const Artifact& artifact, RegionInfo variant) {
  variant.variant = {};
  variant.plan.clear();
  return hash(encode(Artifact{.native = artifact.native, .regions = {std::move(variant)}}));
}

/// Of the kernels that ran, the likeliest to hold the work.
KernelInfo main_kernel(const RegionInfo& region, const std::vector<std::uint64_t>& launches) {
  KernelInfo best;
  for (std::size_t k = 0; k < std::min(region.kernels.size(), launches.size()); ++k)
    if (const KernelInfo& kernel = region.kernels[k];
        launches[k] > 0 &&
        std::tie(kernel.shared_bytes, kernel.dimensions) >= std::tie(best.shared_bytes, best.dimensions))
      best = kernel;
  return best;
}

class NestTuner {
public:
  NestTuner(const Session& session, const Timing& target, Seconds run_time, Time share)
      : session_(session), progress_(session.progress), target_(target), run_time_(run_time), share_(share),
        result_{target.subject, target.location} {}

  Tuned run() && {
    const std::optional<Tuning> earlier = stored_tuning();
    const Choices hint = earlier ? parse_choices(earlier->choices).value_or(Choices()) : Choices();
    const Result<Artifact> defaults = build({});
    const RegionInfo* const region = defaults ? variant_in(*defaults, target_.subject) : nullptr;
    if (!region)
      return fail(defaults ? "the compiler made no variant of it" : defaults.error());
    const std::optional<Choices> best = descend(
        axes(*region), hint, [&](const Choices& choices) { return screen(choices); },
        [&] { return may_go_on(); });
    if (!best)
      return fail("its default code " + describe(result_.variants.front()));
    if (*best == Choices()) {
      result_.outcome =
          result_.variants.size() == 1 && cut_short_ ? Outcome::unfinished : Outcome::default_kept;
      if (earlier && result_.variants.size() > 1 && !stopped())
        change({.forget = {*earlier}});
    } else {
      confirm(*best, earlier && *best == hint);
    }
    return std::move(result_);
  }

private:
  bool stopped() const { return interruption() != 0 || Time::clock::now() >= progress_.deadline(); }

  Tuned fail(std::string why) {
    if (!stopped()) {
      result_.outcome = Outcome::failed;
      result_.detail = std::move(why);
    }
    return result_;
  }

  std::optional<Tuning> stored_tuning() const {
    for (const Tuning& tuning :
         list_tunings(session_.daemon.cache_directory, target_.subject.nest).value_or(std::vector<Tuning>()))
      if (same_subject(tuning, target_.subject))
        return tuning;
    return std::nullopt;
  }

  std::vector<Axis> axes(const RegionInfo& defaults) const {
    if (target_.subject.route == TunedRoute::gpu)
      return gpu_axes(main_kernel(defaults, target_.launches));
    return cpu_axes(defaults.cpu, std::ranges::count(target_.subject.size_class, 'x') + 1, target_.threads);
  }

  /// Keeps back the time for one more variant, and for the contest.
  bool may_go_on() {
    const Seconds needed = 2 * slowest_step_ + 2.5 * contest_rounds * run_time_;
    cut_short_ |= stopped() || Time::clock::now() + needed > share_;
    return !cut_short_ && result_.variants.size() <= session_.request.most_variants;
  }

  Result<Artifact> build(const Choices& choices) {
    Tuning tuning = target_.subject;
    tuning.choices = to_text(choices);
    if (!built_ || built_choices_ != choices)
      built_ = session_.workshop.build(tuning, progress_.deadline());
    built_choices_ = choices;
    return built_;
  }

  /// Runs the program once, and sets all but the choices.
  void measure(RunOptions options, Tried& tried) {
    Time limit = progress_.deadline();
    // Past this, a variant hangs or is hopeless.
    if (const Seconds usual = options.verify ? checked_run_time_ : run_time_; usual > Seconds::zero())
      limit =
          std::min(limit, Time::clock::now() + std::chrono::ceil<Time::duration>(10 * usual + Seconds(30)));
    const Result<ProgramRun> run = session_.workshop.run(options, limit);
    tried.status = run && !run->difference.empty() ? Status::differs : Status::failed;
    if (!run || !run->difference.empty() || !run->fault.empty()) {
      tried.detail = !run                      ? run.error()
                     : run->difference.empty() ? "the program " + run->fault
                                               : run->difference;
      return;
    }
    if (options.verify && checked_run_time_ == Seconds::zero())
      checked_run_time_ = run->elapsed;
    double seconds = 0;
    std::uint64_t calls = 0;
    for (const Timing& timing : run->timings)
      if (same_subject(timing.subject, target_.subject) && timing.by_variant == options.tuned) {
        seconds += timing.seconds;
        calls += timing.calls;
      }
    if (calls == 0) {
      tried.detail = run->obstacles.empty() ? "no call of that size came" : run->obstacles;
      return;
    }
    tried = {tried.choices, Status::timed, {}, seconds / static_cast<double>(calls), options.verify};
  }

  static std::string describe(const Tried& tried) {
    return tried.status == Status::timed
               ? time_text(tried.seconds)
               : name_of(tried.status) + (tried.detail.empty() ? "" : ": " + tried.detail);
  }

  void record(const Tried& tried) {
    if (tried.status == Status::failed && stopped() && !result_.variants.empty())
      return; // It is not the variant's fault.
    progress_.say("  " + (tried.choices.empty() ? "defaults" : tried.choices) + ": " + describe(tried));
    result_.variants.push_back(tried);
  }

  /// Noise only ever adds time, so where runs are cheap, the least of three is taken.
  void time_variant(Tried& tried) {
    measure({target_.subject.route, true, !session_.request.check_fastest}, tried);
    for (int run = 1; run < 3 && tried.status == Status::timed && run_time_ < cheap_run; ++run) {
      const Tried before = tried;
      measure({target_.subject.route, true, false}, tried);
      tried.seconds = std::min(tried.seconds, before.seconds);
      tried.checked = before.checked;
    }
  }

  std::optional<double> screen(const Choices& choices) {
    const Time start = Time::clock::now();
    Tried tried{to_text(choices)};
    progress_.doing("  " + (tried.choices.empty() ? "defaults" : tried.choices) + " ...");
    const Result<Artifact> artifact = build(choices);
    const RegionInfo* const variant = artifact ? variant_in(*artifact, target_.subject) : nullptr;
    if (!artifact)
      tried.detail = artifact.error();
    else if (!variant)
      tried.status = Status::impossible;
    else if (!codes_.insert(fingerprint(*artifact, *variant)).second)
      tried.status = Status::same_code;
    else
      time_variant(tried);
    slowest_step_ = std::max<Seconds>(slowest_step_, Time::clock::now() - start);
    record(tried);
    return tried.status == Status::timed ? std::optional(tried.seconds) : std::nullopt;
  }

  /// The fastest variant is stored only if it is right, and wins again.
  void confirm(const Choices& best, bool already_stored) {
    Tuning& tuning = result_.tuning;
    tuning.choices = to_text(best);
    Tried& leader = *std::ranges::find(result_.variants, tuning.choices, &Tried::choices);
    if (const Result<Artifact> artifact = build(best); !artifact)
      return static_cast<void>(fail(artifact.error()));
    Tried last = leader;
    if (!leader.checked) {
      progress_.doing("  checking " + tuning.choices + " ...");
      measure({tuning.route, true, true}, last);
      leader.checked = last.checked;
    }
    unsigned runs = 0;
    const Contest contest = hold_contest([&](bool tuned) -> std::optional<double> {
      progress_.doing("  against the defaults, run " + std::to_string(++runs) + " of " +
                      std::to_string(2 * contest_rounds) + " ...");
      if (last.status == Status::timed)
        measure({tuning.route, tuned, false}, last);
      return last.status == Status::timed ? std::optional(last.seconds) : std::nullopt;
    });
    if (!contest.finished) {
      if (last.status == Status::differs)
        leader = last;
      return static_cast<void>(fail("its fastest variant " + describe(last)));
    }
    progress_.say("  in " + std::to_string(contest_rounds) +
                  " runs each: " + time_text(contest.tuned_seconds) + " with " + tuning.choices + ", and " +
                  time_text(contest.default_seconds) + " by default");
    tuning.default_nanoseconds = static_cast<std::uint64_t>(contest.default_seconds * 1e9);
    tuning.tuned_nanoseconds = static_cast<std::uint64_t>(contest.tuned_seconds * 1e9);
    result_.outcome = contest.won ? Outcome::stored : Outcome::default_kept;
    if (contest.won)
      change({.store = {tuning}});
    else if (already_stored)
      change({.forget = {tuning}});
  }

  /// In the user's cache. Once the change is sent, the daemon sees it through even if nobody waits.
  void change(const TuningChange& change) {
    progress_.doing("  updating the cache ...");
    const Result<Descriptor> courier = send_tuning_change(session_.daemon, change);
    if (courier && !wait_until_readable(*courier, Time::max()))
      return;
    if (const Result<TuningReply> reply = courier.and_then(receive_tuning_reply); !reply) {
      result_.outcome = Outcome::failed;
      result_.detail = reply.error();
    }
  }

  const Session& session_;
  Progress& progress_;
  const Timing& target_;
  Seconds run_time_;
  Time share_;
  Tuned result_;
  Seconds checked_run_time_{};
  Seconds slowest_step_{};
  bool cut_short_ = false;
  std::set<Digest> codes_;
  Result<Artifact> built_ = failure("nothing was built");
  Choices built_choices_;
};

} // namespace

Tuned tune_nest(const Session& session, const Timing& target, Seconds run_time, Time share) {
  return NestTuner(session, target, run_time, share).run();
}

} // namespace perch::cli
