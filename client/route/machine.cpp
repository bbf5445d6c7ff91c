#include "client/route/machine.h"

#include "client/guest/process.h"

#include <algorithm>

namespace perch {

Machine::Machine(std::string directory, std::string device_path)
    : directory(std::move(directory)), device_path(std::move(device_path)),
      history_{load_rates(this->directory, this->device_path)}, known_(&history_.back()) {}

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
  store_rates(directory, device_path, gpu_name, rates);
}

Machine& find_machine(const std::string& directory, const std::string& device_path) {
  static constinit std::list<Machine>* machines = nullptr;
  const auto find = [&] {
    return std::ranges::find_if(*machines, [&](const Machine& machine) {
      return machine.directory == directory && machine.device_path == device_path;
    });
  };
  auto lock = lock_state();
  if (!machines)
    machines = new std::list<Machine>;
  if (const auto found = find(); found != machines->end())
    return *found;
  lock.unlock();
  std::list<Machine> fresh;
  fresh.emplace_back(directory, device_path);
  lock.lock();
  if (find() == machines->end())
    machines->splice(machines->end(), fresh);
  return *find();
}

} // namespace perch
