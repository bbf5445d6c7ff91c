// Protocol Buffers for plain structs, through protozero: libprotobuf cannot go into a host's process.
//
// A struct lists its fields once, and that list drives both directions:
//
//   template <> struct Fields<Import> {
//     static void visit(auto& x, auto&& field) { field(1, x.name); field(2, x.defined); }
//   };
//
// A field is an unsigned number, bool, enum, string, such a struct, or a vector of those (numbers unpacked).
// As in proto3, a field that is absent is zero, and one that is unknown is skipped.
#pragma once

#include "support/result.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace perch::wire {

template <typename T>
struct Fields;

template <typename T>
concept Message = requires { sizeof(Fields<T>); };

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T>
std::string payload(const T& value) {
  if constexpr (Message<T>) {
    std::string bytes;
    protozero::pbf_writer writer(bytes);
    Fields<T>::visit(value, [&]<typename F>(protozero::pbf_tag_type tag, const F& field) {
      if constexpr (Number<F>) {
        if (field != F{})
          writer.add_uint64(tag, static_cast<std::uint64_t>(field));
      } else if constexpr (std::is_same_v<F, std::string>) {
        if (!field.empty())
          writer.add_bytes(tag, field);
      } else if constexpr (Message<F>) {
        writer.add_message(tag, payload(field));
      } else {
        for (const auto& element : field)
          if constexpr (Number<typename F::value_type>)
            writer.add_uint64(tag, element);
          else
            writer.add_bytes(tag, payload(element));
      }
    });
    return bytes;
  } else {
    return value;
  }
}

template <typename T>
void clear(T& value) {
  if constexpr (Message<T>)
    Fields<T>::visit(value, [](int, auto& field) { clear(field); });
  else
    value = T{};
}

/// protozero only asserts a field's type, and would misread one that lies about it.
inline void expect(const protozero::pbf_reader& reader, protozero::pbf_wire_type type) {
  if (reader.wire_type() != type)
    throw protozero::unknown_pbf_wire_type_exception();
}

template <Message T>
void merge(protozero::pbf_reader reader, T& message);

template <typename T>
void read(protozero::pbf_reader& reader, T& field) {
  if constexpr (Number<T>) {
    expect(reader, protozero::pbf_wire_type::varint);
    field = static_cast<T>(reader.get_uint64());
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(reader, protozero::pbf_wire_type::length_delimited);
    field = reader.get_bytes();
  } else if constexpr (Message<T>) {
    expect(reader, protozero::pbf_wire_type::length_delimited);
    merge(reader.get_message(), field);
  } else {
    clear(field.emplace_back());
    read(reader, field.back());
  }
}

template <Message T>
void merge(protozero::pbf_reader reader, T& message) {
  while (reader.next()) {
    const protozero::pbf_tag_type found = reader.tag();
    bool known = false;
    Fields<T>::visit(message, [&](protozero::pbf_tag_type tag, auto& field) {
      if (tag == found) {
        read(reader, field);
        known = true;
      }
    });
    if (!known)
      reader.skip();
  }
}

/// Safe on any bytes. `what` names the message in the error.
template <Message T>
Result<T> parse(std::string_view bytes, std::string_view what) {
  T message;
  clear(message);
  try {
    merge(protozero::pbf_reader(bytes.data(), bytes.size()), message);
  } catch (const protozero::exception&) {
    return failure("the " + std::string(what) + " is malformed");
  }
  return message;
}

} // namespace perch::wire
