#include "sdk/bulk/catalogue/entries.hpp"

#include "sdk/bulk/hive/record_json.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::int64_t samples_of_each_kind = 1500;
constexpr std::size_t most_sample_bytes = 4 << 20;
constexpr std::int64_t entries_per_write = 2000;

std::string entry_json(const AnyRecord& record) { return line(write_record(record)); }

}  // namespace

const Compressor* Entries::compressor(std::int64_t dictionary) const {
  if (!compressors_.contains(dictionary)) {
    const auto row =
        file_.select("SELECT digest, data FROM dictionaries WHERE version = ?", dictionary);
    const bool is_whole =
        row->step() && std::ranges::equal(row->blob(0), short_digest(row->text(1)));
    std::optional<Compressor>& made = compressors_[dictionary];
    if (is_whole) made.emplace(row->blob(1));
    if (dictionary == 0) made.emplace(Bytes{});
  }
  const std::optional<Compressor>& found = compressors_.at(dictionary);
  return found ? &*found : nullptr;
}

std::int64_t Entries::newest() const {
  const std::int64_t version = file_.number("SELECT max(version) FROM dictionaries");
  return compressor(version) != nullptr ? version : 0;
}

Error Entries::damage_to(std::int64_t number, std::string_view cause) const {
  const auto row = file_.select("SELECT lower(hex(id)) FROM records WHERE number = ?", number);
  return {ErrorCode::integrity,
          fmt::format("the record {} cannot be read from {}, since {} is damaged",
                      row->step() ? row->text(0) : "with no OID", file_.path().string(), cause),
          {.remedies = {Remedy::mend_catalogue}}};
}

Entries::Stored Entries::load(std::int64_t number) const try {
  const auto row = file_.select(
      "SELECT dictionary, digest, data, lower(hex(id)) FROM entries JOIN records ON number = "
      "record "
      "WHERE record = ?",
      number);
  if (!row->step()) throw damage_to(number, "its entry");
  const std::int64_t dictionary = row->integer(0);
  const Compressor* const codec = compressor(dictionary);
  if (codec == nullptr) throw damage_to(number, fmt::format("dictionary {}", dictionary));
  std::optional<std::string> json = codec->expand(row->blob(2));
  if (!json || !std::ranges::equal(row->blob(1), short_digest(*json)) ||
      !json->starts_with(fmt::format(R"({{"id":"{}")", row->text(3)))) {
    throw damage_to(number, "its entry");
  }
  return {std::move(*json), dictionary, row->blob(2).size()};
} catch (const Error& error) {
  if (error.code() != ErrorCode::integrity || !error.detail().remedies.empty()) throw;
  throw damage_to(number, "that part of the file");
}

AnyRecord Entries::read(std::int64_t number) const { return parse(load(number).json, record_from); }

bool Entries::was_made_from(std::int64_t number, const AnyRecord& record) const {
  return file_.number("SELECT 1 FROM entries WHERE record = ? AND digest = ?", number,
                      short_digest(entry_json(record))) != 0;
}

void Entries::store(std::int64_t number, std::int64_t dictionary, std::string_view json,
                    const Bytes& data) const {
  file_.change("REPLACE INTO entries VALUES (?, ?, ?, ?)", number, dictionary, short_digest(json),
               data);
}

void Entries::write(std::int64_t number, const AnyRecord& record) const {
  const std::string json = entry_json(record);
  const std::int64_t dictionary = newest();
  store(number, dictionary, json, compressor(dictionary)->compress(json));
}

bool Entries::train() const {
  // The latest show what is to come, and the rest are spread over all.
  const std::int64_t last = size();
  const std::int64_t stride = std::max<std::int64_t>(1, last / samples_of_each_kind - 1);
  std::vector<std::string> samples;
  std::vector<Stored> trials;  // A dictionary flatters the texts that it was trained on.
  std::size_t bytes = 0;
  for (std::int64_t number = last, taken = 0; number > 0 && bytes < most_sample_bytes;
       number -= ++taken < samples_of_each_kind ? 1 : stride) {
    try {
      Stored entry = load(number);
      bytes += entry.json.size();
      if (taken % 5 == 0) {
        trials.push_back(std::move(entry));
      } else {
        samples.push_back(std::move(entry.json));
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::integrity) throw;
    }
  }
  const Bytes dictionary = train_dictionary(samples);
  if (dictionary.empty()) return false;

  const Compressor candidate{dictionary};
  const Compressor& present = *compressor(newest());
  std::size_t before = 0;
  std::size_t after = 0;
  for (const Stored& trial : trials) {
    const std::size_t best = std::min(trial.bytes, present.compress(trial.json).size());
    before += best;
    after += std::min(best, candidate.compress(trial.json).size());
  }
  const bool pays_for_itself = (before - after) * last > dictionary.size() * trials.size();
  if (10 * after > 9 * before || !pays_for_itself) return false;
  file_.change("INSERT INTO dictionaries (digest, data) VALUES (?, ?)",
               short_digest(detail::as_chars(dictionary)), dictionary);
  return true;
}

void Entries::recompress(const std::function<void(const Visit&)>& visit) const {
  const auto move = [&](std::int64_t number, std::int64_t dictionary) -> Visit {
    try {
      const Stored entry = load(number);
      if (entry.dictionary == dictionary) return {entry.json.size()};
      const Bytes data = compressor(dictionary)->compress(entry.json);
      if (data.size() < entry.bytes) store(number, dictionary, entry.json, data);
      return {entry.json.size(), data.size() < entry.bytes};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::integrity) throw;
      return {.damage = error};
    }
  };
  const std::int64_t last = size();
  for (std::int64_t next = 1; next <= last;) {
    std::vector<Visit> visits;
    file_.at_once([&] {
      const std::int64_t dictionary = newest();
      for (; next <= last && std::ssize(visits) < entries_per_write; ++next) {
        visits.push_back(move(next, dictionary));
      }
    });
    for (const Visit& each : visits) visit(each);
  }
}

int Entries::drop_unused_dictionaries() const {
  return file_.change(
      "DELETE FROM dictionaries WHERE version <> ? AND version NOT IN "
      "(SELECT dictionary FROM entries)",
      newest());
}

}  // namespace st5800::bulk
