#include "client/runtime/verify.h"

#include "client/runtime/copy.h"

#include <charconv>
#include <cmath>
#include <cstring>

namespace perch {
namespace {

constexpr double f32_tolerance = 1e-4;
constexpr double f64_tolerance = 1e-9;

/// One element of the written box.
struct Element {
  std::vector<std::int64_t> position; // Counted from the box's first element.
  std::uintptr_t host = 0;
  std::int64_t staged = 0;
};

/// A float that covers some byte of an element. It starts `offset` bytes from the element, perhaps before it.
struct FloatPlace {
  ElementType type;
  std::int64_t offset;
};

std::int64_t width_of(ElementType type) {
  return type == ElementType::f32 ? sizeof(float) : sizeof(double);
}

template <typename T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double load_float(ElementType type, const std::byte* bytes) {
  return type == ElementType::f32 ? load<float>(bytes) : load<double>(bytes);
}

std::string float_text(ElementType type, const std::byte* bytes) {
  char text[32];
  return {text, type == ElementType::f32 ? std::to_chars(text, std::end(text), load<float>(bytes)).ptr
                                         : std::to_chars(text, std::end(text), load<double>(bytes)).ptr};
}

/// As one little-endian number.
std::string bytes_text(const std::byte* bytes, std::int64_t size) {
  std::string text = "0x";
  while (size-- > 0)
    for (const int shift : {4, 0})
      text += "0123456789abcdef"[std::to_integer<int>(bytes[size]) >> shift & 15];
  return text;
}

/// Stops when `visit` answers false.
template <typename Visit>
void for_each_element(const Transfer& transfer, const Visit& visit) {
  Element element{std::vector<std::int64_t>(transfer.axes.size()), transfer.host};
  const auto advance = [&] {
    for (std::size_t d = transfer.axes.size(); d-- > 0;) {
      const Axis& axis = transfer.axes[d];
      const std::int64_t step = element.position[d] + 1 < axis.count ? 1 : -element.position[d];
      element.position[d] += step;
      element.host += step * axis.host_stride;
      element.staged += step * axis.staged_stride;
      if (step == 1)
        return true;
    }
    return false;
  };
  while (visit(element) && advance()) {
  }
}

bool is_delivered(const Delivery& delivery, std::int64_t staged) {
  return delivery.mask.empty() || delivery.mask[staged] != std::byte{0};
}

/// A float counts only if all of it was delivered, in this element's row.
std::optional<FloatPlace> float_over(const Delivery& delivery, const Element& element, std::int64_t byte) {
  const ArrayInfo& info = *delivery.info;
  const std::int64_t size = info.element_size;
  const Axis& row = delivery.transfer.axes.back();
  const std::int64_t column = element.position.back();
  const auto whole = [&](ElementType type, std::int64_t into) -> std::optional<FloatPlace> {
    const std::int64_t begin = column * size + byte - into;
    const std::int64_t end = begin + width_of(type);
    if (into >= width_of(type) || begin < 0 || end > row.count * size)
      return std::nullopt;
    for (std::int64_t other = begin / size; other * size < end; ++other)
      if (other != column &&
          !(row.host_stride == size && is_delivered(delivery, element.staged + other - column)))
        return std::nullopt;
    return FloatPlace{type, byte - into};
  };
  if (info.type != ElementType::bytes)
    return whole(info.type, byte % width_of(info.type));
  const __int128 place = (static_cast<__int128>(delivery.first.back()) + column) * size + byte;
  for (const FloatField& field : info.float_fields) {
    const __int128 period = field.period;
    const auto into = static_cast<std::int64_t>(((place - field.offset) % period + period) % period);
    if (const auto found = whole(field.type, into))
      return found;
  }
  return std::nullopt;
}

/// A result near zero may be what is left of large terms that cancelled, so its own size is no yardstick.
double mean_magnitude(const Delivery& delivery) {
  double mean = 0;
  double count = 0;
  for_each_element(delivery.transfer, [&](const Element& element) {
    const auto place =
        is_delivered(delivery, element.staged) ? float_over(delivery, element, 0) : std::nullopt;
    if (place && place->offset == 0) {
      const double value = load_float(place->type, reinterpret_cast<const std::byte*>(element.host));
      if (std::isfinite(value))
        mean += (std::abs(value) - mean) / ++count;
    }
    return true;
  });
  return mean;
}

/// For two floats whose bits differ. `scale` is empty when the region is exact.
bool agree(ElementType type, double a, double b, std::optional<double> scale) {
  if (std::isnan(a) && std::isnan(b))
    return true;
  if (!scale || !std::isfinite(a) || !std::isfinite(b))
    return false;
  const double tolerance = type == ElementType::f32 ? f32_tolerance : f64_tolerance;
  return std::abs(a - b) <= tolerance * std::max({std::abs(a), std::abs(b), *scale});
}

/// Fills in the two values.
std::optional<Difference> compare_delivered(const Delivery& delivery, const Element& element,
                                            std::optional<double> scale) {
  const std::int64_t size = delivery.info->element_size;
  const auto* original = reinterpret_cast<const std::byte*>(element.host);
  const std::byte* device = delivery.values.data() + element.staged * size;
  for (std::int64_t byte = 0; byte < size; ++byte) {
    if (original[byte] == device[byte])
      continue;
    const std::optional<FloatPlace> place = float_over(delivery, element, byte);
    if (!place)
      return Difference{.original = bytes_text(original, size), .device = bytes_text(device, size)};
    const auto [type, offset] = *place;
    if (!agree(type, load_float(type, original + offset), load_float(type, device + offset), scale))
      return Difference{.original = float_text(type, original + offset),
                        .device = float_text(type, device + offset)};
  }
  return std::nullopt;
}

std::optional<Difference> compare_untouched(const Delivery& delivery, const Element& element,
                                            const std::vector<std::byte>& after) {
  const ArrayInfo& info = *delivery.info;
  const std::int64_t offset = element.staged * info.element_size;
  const std::byte* now = after.data() + offset;
  if (std::memcmp(now, delivery.before.data() + offset, info.element_size) == 0)
    return std::nullopt;
  const bool is_float = info.type != ElementType::bytes && width_of(info.type) == info.element_size;
  return Difference{.original = is_float ? float_text(info.type, now) : bytes_text(now, info.element_size),
                    .device = "not written"};
}

/// Parts of a masked array's box may be unmapped. They read as zeros.
std::vector<std::byte> snapshot(const Transfer& transfer) {
  std::vector<std::byte> bytes(transfer.staged_bytes());
  gather_readable(Rows(transfer), bytes.data());
  return bytes;
}

} // namespace

Delivery keep_delivery(const ArrayView& array, const Transfer& transfer, const std::byte* values,
                       const std::byte* mask) {
  Delivery delivery{
      .info = &array.info, .transfer = transfer, .values = {values, values + transfer.staged_bytes()}};
  for (const abi::Dimension& each : array.dimensions)
    delivery.first.push_back(each.written.first);
  if (array.info.masked) {
    delivery.mask.assign(mask, mask + transfer.staged_elements());
    delivery.before = snapshot(transfer);
  }
  return delivery;
}

std::optional<Difference> find_difference(const Delivery& delivery, bool exact) {
  const std::optional<double> scale = exact ? std::nullopt : std::optional(mean_magnitude(delivery));
  const std::vector<std::byte> after =
      delivery.mask.empty() ? std::vector<std::byte>() : snapshot(delivery.transfer);
  std::optional<Difference> difference;
  for_each_element(delivery.transfer, [&](const Element& element) {
    difference = is_delivered(delivery, element.staged) ? compare_delivered(delivery, element, scale)
                                                        : compare_untouched(delivery, element, after);
    if (!difference)
      return true;
    difference->array = delivery.info->name;
    for (std::size_t d = 0; d < element.position.size(); ++d)
      difference->subscripts.push_back(delivery.first[d] + element.position[d]);
    return false;
  });
  return difference;
}

std::string describe(const Difference& difference) {
  std::string text = difference.array;
  for (const std::int64_t subscript : difference.subscripts)
    text += "[" + std::to_string(subscript) + "]";
  return text + " is " + difference.device +
         (difference.on_cpu ? " on the CPU route and " : " on the device and ") + difference.original +
         " in the original";
}

} // namespace perch
