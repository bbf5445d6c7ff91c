#include "client/tuning/renewal.h"

#include "cache/tunings.h"
#include "client/fetch/cache_visit.h"
#include "client/fetch/instance.h"
#include "client/guest/process.h"
#include "client/guest/shield.h"
#include "client/tuning/device_name.h"
#include "support/statistics.h"

#include <algorithm>

namespace perch {
namespace {

Tuning row_for(const Family& family, SizeClass size_class, const Parameters& parameters, Standing standing) {
  return {.nest = family.region.info.nest,
          .route = TunedRoute::cpu,
          .device = device_name(family.region, TunedRoute::cpu),
          .size_class = text_of(size_class),
          .parameters = parameters_text(parameters.span()),
          .standing = standing,
          .function = family.region.info.function};
}

/// Saves starting a daemon, in every later process, only to be refused.
bool is_hopeless(const DaemonAddress& daemon, const Tuning& wanted) {
  const Result<CacheVisit> visit = visit_cache(daemon.cache_directory);
  if (!visit)
    return false;
  std::int64_t tried = 0;
  std::int64_t live = 0;
  for (const Tuning& row :
       list_tunings(daemon.cache_directory, wanted.nest).value_or(std::vector<Tuning>())) {
    if (!row.is_specialisation() || row.device != wanted.device)
      continue;
    if (row.parameters == wanted.parameters)
      return row.standing == Standing::lost;
    ++tried;
    live += row.standing == Standing::lost ? 0 : 1;
  }
  return tried >= most_specialisations_tried || live >= most_specialisations;
}

Result<TuningReply> store(const Origin& origin, const Tuning& row, Activity::Ticket undelivered = {}) {
  // As in a fetch: a child that inherited the courier's end of the socket would hide the courier's death.
  Activity::Ticket unforked = postpone_fork();
  const Result<Descriptor> courier = send_tuning_change(*origin.daemon, {.store = {row}, .key = origin.key});
  unforked.reset();
  undelivered.reset();
  return courier.and_then(receive_tuning_reply);
}

/// The host is not asked for anything: the new code gets the addresses that the old was given.
Result<> swap_in(Family& family, Artifact artifact, std::size_t index) {
  Instance& old = family.instance;
  const auto resolve = [&](const std::string& name) -> Result<void*> {
    const std::vector<Import>& known = old.artifact->imports;
    const auto found = std::ranges::find(known, name, &Import::name);
    return found == known.end() ? nullptr : old.imports[found - known.begin()];
  };
  return instantiate(std::make_shared<const Artifact>(std::move(artifact)), old.policy, resolve)
      .map([&](const InstancePointer& renewed) {
        auto lock = lock_state();
        old.renewals.push_back(renewed);
        lock.unlock();
        adopt(family, renewed->regions[index], renewed->variants[index]);
      });
}

Result<> obtain(Family& family, Tuning row, Activity::Ticket undelivered) {
  const Origin& origin = family.instance.origin;
  if (is_hopeless(*origin.daemon, row))
    return failure("it lost earlier, or the nest has all that it may");
  const Result<TuningReply> reply = store(origin, row, std::move(undelivered));
  if (!reply || reply->artifact.empty())
    return failure(reply ? "the cache cannot compile the module again" : reply.error());
  Result<Artifact> artifact = decode_artifact(reply->artifact);
  if (!artifact)
    return failure(artifact.error());

  std::vector<RegionInfo>& regions = artifact->regions;
  const auto is_it = [&](const RegionInfo& region) {
    return region.nest == row.nest && region.variant.parameters == row.parameters &&
           region.variant.cpu == row.device;
  };
  if (std::ranges::none_of(regions, is_it)) {
    row.standing = Standing::lost;
    const Result<TuningReply> noted = store(origin, row);
    return failure(noted ? "the compiler made no such variant" : noted.error());
  }
  // After an upgrade the same nest may take other arguments, and then only the next process can use it.
  for (std::size_t i = 0; i < regions.size(); ++i)
    if (is_it(regions[i]) && regions[i].site == family.region.info.site)
      return swap_in(family, std::move(*artifact), i);
  return failure("another version of Perch compiled it");
}

void log(const Family& family, const Tuning& row, const std::string& what) {
  family.region.policy.log.write(LogLevel::info, row.function + " for " + row.parameters + ": " + what);
}

} // namespace

void ask_for_specialisation(Family& family, SizeClass size_class, const Parameters& parameters) {
  const auto undelivered = std::make_shared<Activity::Ticket>(postpone_exit());
  const std::shared_ptr<void> owner = family.region.program.owner.lock();
  start_thread("perch-special", [&family, size_class, parameters, undelivered, owner] {
    shielded([&] {
      const Tuning row = row_for(family, size_class, parameters, Standing::on_trial);
      const Result<> obtained = obtain(family, row, std::move(*undelivered));
      log(family, row, obtained ? "specialised" : "not specialised: " + obtained.error());
    });
  });
}

void report_trial(Family& family, const Variant& variant) {
  Tuning row = row_for(family, variant.size_class, variant.parameters, variant.standing);
  row.default_nanoseconds = static_cast<std::uint64_t>(median(variant.trial.general.seconds) * 1e9);
  row.tuned_nanoseconds = static_cast<std::uint64_t>(median(variant.trial.specialised.seconds) * 1e9);
  log(family, row, std::string("the specialisation ") + name_of(row.standing));
  if (family.instance.origin.key.empty())
    return;
  const auto undelivered = std::make_shared<Activity::Ticket>(postpone_exit());
  start_thread("perch-special", [&family, row, undelivered, owner = family.region.program.owner.lock()] {
    shielded([&] {
      if (const Result<TuningReply> reply = store(family.instance.origin, row, std::move(*undelivered));
          !reply)
        log(family, row, "the result was not stored: " + reply.error());
    });
  });
}

} // namespace perch
