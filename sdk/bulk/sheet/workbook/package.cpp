#include "sdk/bulk/sheet/workbook/package.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/xml.hpp"

#include <expat.h>
#include <zip.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

namespace st5800::bulk::sheet {
namespace {

std::string_view local_name(std::string_view name) { return name.substr(name.rfind(':') + 1); }

/// What expat may still allocate for a part. It reuses its memory, so only a huge tag or a flood of
/// different names needs much.
thread_local std::size_t expat_allowance = 0;

void* allocate_for_expat(void* old, std::size_t size) {
  if (size > expat_allowance) return nullptr;
  expat_allowance -= size;
  return std::realloc(old, size);
}

/// Passes expat's callbacks to a PartReader, and its exceptions around expat.
class PartParser {
 public:
  PartParser(const std::string& part, PartReader& reader) : part_{part}, reader_{reader} {
    static constexpr XML_Memory_Handling_Suite memory{
        [](std::size_t size) { return allocate_for_expat(nullptr, size); }, allocate_for_expat,
        [](void* block) { std::free(block); }};
    expat_allowance = std::size_t{16} << 20;
    parser_.reset(XML_ParserCreate_MM(nullptr, &memory, nullptr));
    if (!parser_) throw std::bad_alloc{};
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(parser_.get(), call<&PartParser::open>, call<&PartParser::close>);
    XML_SetCharacterDataHandler(parser_.get(), call<&PartParser::text>);
    XML_SetStartDoctypeDeclHandler(parser_.get(), call<&PartParser::doctype>);
  }

  /// An empty piece is the last.
  void feed(std::string_view piece) {
    const XML_Status status =
        XML_Parse(parser_.get(), piece.data(), static_cast<int>(piece.size()), piece.empty());
    if (failure_) std::rethrow_exception(failure_);
    if (status == XML_STATUS_OK) return;
    const XML_Error error = XML_GetErrorCode(parser_.get());
    refuse("its part {} is damaged: {}", quote(part_),
           error == XML_ERROR_NO_MEMORY ? "its tags are too large" : XML_ErrorString(error));
  }

 private:
  template <auto member, typename... Arguments>
  static void call(void* context, Arguments... arguments) {
    PartParser& self = *static_cast<PartParser*>(context);
    try {
      if (!self.failure_) (self.*member)(arguments...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void open(const char* name, const char** attributes) {
    if (++depth_ > detail::max_xml_depth) {
      refuse("its part {} is nested over the limit of {} deep", quote(part_),
             detail::max_xml_depth);
    }
    if (passed_depth_ == 0 && !reader_.open({local_name(name), attributes})) passed_depth_ = depth_;
  }

  void close(const char* name) {
    if (passed_depth_ == 0) reader_.close(local_name(name));
    if (passed_depth_ == depth_--) passed_depth_ = 0;
  }

  void text(const char* piece, int size) {
    if (passed_depth_ == 0) reader_.text({piece, static_cast<std::size_t>(size)});
  }

  void doctype(const char* /*name*/, const char* /*system*/, const char* /*id*/, int has_subset) {
    if (has_subset != 0) refuse("its part {} has a DTD, which no workbook needs", quote(part_));
  }

  const std::string& part_;
  PartReader& reader_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{nullptr, XML_ParserFree};
  std::exception_ptr failure_;
  std::size_t depth_ = 0;
  std::size_t passed_depth_ = 0;  ///< Of the element that is being passed over, if any.
};

}  // namespace

std::string_view Tag::operator[](std::string_view attribute) const {
  for (const char* const* each = attributes; *each != nullptr; each += 2) {
    if (local_name(each[0]) == attribute) return each[1];
  }
  return {};
}

bool Tag::has(std::string_view attribute, std::string_view value) const {
  for (const char* const* each = attributes; *each != nullptr; each += 2) {
    if (each[1] == value && local_name(each[0]) == attribute) return true;
  }
  return false;
}

std::size_t Tag::number(std::string_view attribute, std::size_t otherwise) const {
  const std::string_view text = (*this)[attribute];
  if (text.empty()) return otherwise;
  const auto value = detail::parse_number<std::uint32_t>(text);
  if (!value) refuse("it is damaged: {} is no value for {}", quote(text), attribute);
  return *value;
}

Package::Package(std::string_view bytes, const Context& context)
    : archive_{nullptr, zip_discard}, context_{context} {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  if (archive_) return;
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  zip_source_free(source);
  refuse("it is damaged or cut short ({})", cause);
}

bool Package::has(const std::string& part) const {
  return zip_name_locate(archive_.get(), part.c_str(), 0) >= 0;
}

void Package::read(const std::string& part, PartReader& reader) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file{
      zip_fopen(archive_.get(), part.c_str(), 0), zip_fclose};
  zip_stat_t entry;
  if (!file || zip_stat(archive_.get(), part.c_str(), 0, &entry) != 0) {
    refuse("its part {} cannot be read ({})", quote(part), zip_strerror(archive_.get()));
  }
  if (entry.size > bytes_left_) refuse("unpacked, it is over the limit of {} MiB", max_mebibytes);
  bytes_left_ -= entry.size;

  PartParser parser{part, reader};
  std::string buffer(std::min<std::size_t>(entry.size + 1, 256 << 10), '\0');
  for (std::size_t left = entry.size;;) {
    throw_if_ended(context_);
    const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size());
    if (count < 0 || std::cmp_greater(count, left)) {
      refuse("its part {} is damaged: {}", quote(part),
             count < 0 ? zip_file_strerror(file.get()) : "it is larger than it says");
    }
    left -= count;
    parser.feed({buffer.data(), static_cast<std::size_t>(count)});
    if (count == 0) return;
  }
}

}  // namespace st5800::bulk::sheet
