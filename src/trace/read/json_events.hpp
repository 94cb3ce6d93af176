#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "trace/read/input.hpp"

namespace cistern::core {

// The plain values of one JSON object, those of objects inside it too, by their own keys.
class flat_object {
public:
  void clear() { count_ = 0; }
  void add(const std::string& key, nlohmann::json value) {
    constexpr std::size_t most_kept = 64;
    if (count_ == fields_.size() && count_ < most_kept) fields_.emplace_back();
    if (count_ < most_kept) fields_[count_++] = {key, std::move(value)};
  }

  // Null if there is none.
  [[nodiscard]] const nlohmann::json& operator[](std::string_view key) const {
    static const nlohmann::json none;
    for (std::size_t i = 0; i < count_; ++i) {
      if (fields_[i].first == key) return fields_[i].second;
    }
    return none;
  }

  // Empty unless it is a string.
  [[nodiscard]] std::string_view text(std::string_view key) const {
    const auto* value = (*this)[key].get_ptr<const std::string*>();
    return value != nullptr ? std::string_view{*value} : std::string_view{};
  }

private:
  std::vector<std::pair<std::string, nlohmann::json>> fields_;
  std::size_t count_ = 0;
};

// Passes on each event of a document as the parser meets it, so that no tree is built. An event is
// an object in the array "traceEvents" or in the outermost array; or, with `one_event`, the
// document.
class json_events final : public nlohmann::json::json_sax_t {
public:
  json_events(const input& file, bool one_event, std::function<void(const flat_object&)> on_event)
      : file_{file}, one_event_{one_event}, on_event_{std::move(on_event)} {}

  [[nodiscard]] bool has_event_list() const { return has_event_list_; }

  // Where the latest value ended. The parser keeps all of one that has not.
  std::uint64_t last_token = 0;

  bool null() override { return value(nullptr); }
  bool boolean(bool v) override { return value(v); }
  bool number_integer(number_integer_t v) override { return value(v); }
  bool number_unsigned(number_unsigned_t v) override { return value(v); }
  bool number_float(number_float_t v, const string_t& /*text*/) override { return value(v); }
  bool string(string_t& v) override { return value(v); }
  bool binary(binary_t& /*v*/) override { return true; }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (event_depth_ == none && depth_ == (one_event_ ? 0 : list_depth_)) {
      event_depth_ = depth_;
      event_.clear();
    }
    return descend();
  }

  bool end_object() override {
    if (--depth_ != event_depth_) return true;
    event_depth_ = none;
    on_event_(event_);
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (depth_ == 0 || (depth_ == 1 && key_ == "traceEvents" && list_depth_ == none)) {
      list_depth_ = depth_ + 1;
      has_event_list_ = true;
    }
    return descend();
  }

  bool end_array() override {
    if (depth_-- == list_depth_) list_depth_ = none;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& cause) override {
    const std::string_view what = cause.what();
    file_.fail(
        fmt::format("the JSON is broken or cut short: {}", what.substr(what.find("] ") + 2, 200)));
  }

private:
  static constexpr std::size_t none = SIZE_MAX;

  bool descend() {
    if (++depth_ > file_.most.nesting)
      file_.fail(fmt::format("the JSON is nested more than {} deep", file_.most.nesting));
    return true;
  }

  template <class T>
  bool value(const T& v) {
    last_token = file_.position();
    if (event_depth_ != none) event_.add(key_, v);
    return true;
  }

  const input& file_;
  const bool one_event_;
  const std::function<void(const flat_object&)> on_event_;
  std::size_t depth_ = 0;
  std::size_t list_depth_ = none;
  std::size_t event_depth_ = none;
  bool has_event_list_ = false;
  std::string key_;
  flat_object event_;
};

}  // namespace cistern::core
