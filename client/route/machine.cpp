#include "client/route/machine.h"

#include "client/guest/process.h"

#include <algorithm>

namespace perch {

Machine::Machine(std::string directory, std::string cuda_library)
    : directory(std::move(directory)), cuda_library(std::move(cuda_library)),
      history_{load_rates(this->directory, this->cuda_library)}, known_(&history_.back()) {}

void Machine::publish(const auto& change) {
  const auto lock = lock_state();
  KnownRates& next = history_.emplace_back(known());
  change(next);
  known_.store(&next, std::memory_order_release);
}

void Machine::update(const CpuRates& rates) {
  publish([&](KnownRates& known) {
    known.rates.cpu = rates;
    known.cpu_measured = true;
  });
  store_rates(directory, rates);
}

void Machine::update(const std::string& gpu_name, const GpuRates& rates) {
  publish([&](KnownRates& known) {
    known.rates.gpu = rates;
    known.gpu_name = gpu_name;
  });
  store_rates(directory, cuda_library, gpu_name, rates);
}

Machine& find_machine(const std::string& directory, const std::string& cuda_library) {
  static constinit std::list<Machine>* machines = nullptr;
  const auto find = [&] {
    return std::ranges::find_if(*machines, [&](const Machine& machine) {
      return machine.directory == directory && machine.cuda_library == cuda_library;
    });
  };
  auto lock = lock_state();
  if (!machines)
    machines = new std::list<Machine>;
  if (const auto found = find(); found != machines->end())
    return *found;
  lock.unlock();
  std::list<Machine> fresh;
  fresh.emplace_back(directory, cuda_library);
  lock.lock();
  if (find() == machines->end())
    machines->splice(machines->end(), fresh);
  return *find();
}

} // namespace perch
