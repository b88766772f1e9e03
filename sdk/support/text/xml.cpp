#include "sdk/support/text/xml.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <expat.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <memory>
#include <new>
#include <optional>

namespace st5800::detail {
namespace {

/// The characters of a document before byte `at`, back to the start of their tag, and then the one
/// that is there. Empty if that is none, in the encoding in which expat has read the document.
std::u32string tag_up_to(std::string_view text, std::size_t at, std::string_view declared) {
  std::u32string characters;
  const bool big_endian = text.starts_with("\xfe\xff");
  if (big_endian || text.starts_with("\xff\xfe")) {
    const auto bytes = as_bytes(text);
    for (std::size_t i = 0; i <= at && i + 1 < text.size(); i += 2) {
      characters += static_cast<char32_t>(big_endian ? bytes[i] << 8 | bytes[i + 1]
                                                     : bytes[i + 1] << 8 | bytes[i]);
    }
  } else if (equal_ignoring_case(declared, "ISO-8859-1")) {
    for (const std::uint8_t byte : as_bytes(text.substr(0, at + 1))) characters += byte;
  } else if (const std::string_view sound = text.substr(0, utf8::find_invalid(text));
             at < sound.size()) {
    for (const char* next = sound.data(); next <= &sound[at];) {
      characters += static_cast<char32_t>(utf8::unchecked::next(next));
    }
  }
  const std::size_t start =
      characters.size() < 2 ? 0 : characters.rfind('<', characters.size() - 2);
  return characters.substr(start == characters.npos ? 0 : start);
}

/// Expat's words for a fault at byte `at`, or better ones where an editor is the likely cause.
std::string cause_of(XML_Error code, std::string_view text, std::size_t at,
                     std::string_view declared) {
  constexpr std::string_view advice = "save the file as UTF-8, and declare encoding=\"UTF-8\"";
  if (code == XML_ERROR_UNKNOWN_ENCODING) {
    return fmt::format("the declared encoding {} is not supported; {}", quote(declared), advice);
  }
  if (code == XML_ERROR_INCORRECT_ENCODING) {
    return fmt::format("the text is not in its declared encoding, {}; {}", quote(declared), advice);
  }
  if (code == XML_ERROR_MISPLACED_XML_PI) {
    return "nothing may come before <?xml, not even a blank or an empty line";
  }
  if (code == XML_ERROR_TAG_MISMATCH) {
    return "mismatched tag: an element before it may lack its end tag, or the / of />";
  }
  if (code != XML_ERROR_INVALID_TOKEN && code != XML_ERROR_XML_DECL) return XML_ErrorString(code);
  const std::u32string tag = tag_up_to(text, at, declared);
  if (tag.empty() && at < text.size()) {
    return fmt::format("the byte {} is not UTF-8; save the file as UTF-8",
                       quote(text.substr(at, 1)));
  }
  // A curly quote that should close a value is met only as a fault further on.
  const auto curly = std::ranges::find_if(tag, is_curly_quote);
  const bool in_tag = tag.starts_with('<') && !tag.starts_with(U"<!--");
  const char32_t suspect = in_tag && curly != tag.end() ? *curly : tag.empty() ? 0 : tag.back();
  const std::size_t last = tag.find_last_of(U"&;");
  const bool has_bare_ampersand = last != tag.npos && tag[last] == '&';
  return typeset_fault(suspect).value_or(has_bare_ampersand ? "an & must be written as &amp;"
                                                            : XML_ErrorString(code));
}

/// Runs expat over one document.
class Scan {
 public:
  explicit Scan(const XmlVisitor& visit) : visit_{visit} {
    if (!parser_) throw std::bad_alloc{};
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          guard(self, [&](Scan& scan) { scan.open(name, attributes); });
        },
        [](void* self, const char* /*name*/) { guard(self, [](Scan& scan) { scan.close(); }); });
    XML_SetXmlDeclHandler(parser_.get(), [](void* self, const char* /*version*/,
                                            const char* encoding, int /*standalone*/) {
      guard(self, [&](Scan& scan) { scan.declared_ = encoding != nullptr ? encoding : ""; });
    });
    // Entities could expand without limit. Without them a DOCTYPE is harmless, and Sun's own
    // schema files have one.
    XML_SetEntityDeclHandler(parser_.get(), [](void* self, auto... /*declaration*/) {
      guard(self, [](Scan& scan) { scan.fail("entity declarations are refused"); });
    });
  }

  /// `take` gets each piece of text, with the depth of the element that it is in.
  void on_text(std::function<void(std::size_t depth, std::string_view text)> take) {
    take_text_ = std::move(take);
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int size) {
      guard(self, [&](Scan& scan) {
        scan.take_text_(scan.depth_ - 1, {text, static_cast<std::size_t>(size)});
      });
    });
  }

  /// Returns where the root ends. With `more_follows` it stops there.
  std::size_t run(std::string_view text, bool more_follows) {
    if (text.size() > INT_MAX) fail("the document is too long");
    stop_at_end_ = more_follows;
    const auto status = XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), 1);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK && !(end_ && more_follows)) {
      const XML_Error code = XML_GetErrorCode(parser_.get());
      if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN ||
          code == XML_ERROR_PARTIAL_CHAR) {
        fail<XmlEndsEarly>(XML_ErrorString(code));
      }
      fail(cause_of(code, text, XML_GetCurrentByteIndex(parser_.get()), declared_));
    }
    return *end_;
  }

  /// Of the tag being visited. Finding it takes a pass over the text.
  std::size_t line() const { return XML_GetCurrentLineNumber(parser_.get()); }

 private:
  /// No exception may pass through expat.
  template <typename Step>
  static void guard(void* self, Step step) noexcept {
    auto& scan = *static_cast<Scan*>(self);
    if (scan.failure_) return;
    try {
      step(scan);
    } catch (...) {
      scan.failure_ = std::current_exception();
      XML_StopParser(scan.parser_.get(), XML_FALSE);
    }
  }

  void open(const char* name, const char** attributes) {
    if (depth_ == max_xml_depth) {
      fail(fmt::format("elements are nested more than {} deep", max_xml_depth));
    }
    visit_({name, depth_++, attributes});
  }

  void close() {
    if (--depth_ != 0) return;
    end_ = XML_GetCurrentByteIndex(parser_.get()) + XML_GetCurrentByteCount(parser_.get());
    if (stop_at_end_) XML_StopParser(parser_.get(), XML_FALSE);
  }

  template <typename Kind = XmlError>
  [[noreturn]] void fail(std::string_view cause) const {
    throw Kind{fmt::format("line {}: {}", line(), cause)};
  }

  const XmlVisitor& visit_;
  std::function<void(std::size_t, std::string_view)> take_text_;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::string declared_;  ///< The encoding.
  std::size_t depth_ = 0;
  std::optional<std::size_t> end_;
  bool stop_at_end_ = false;
  std::exception_ptr failure_;
};

void remove_document(std::string_view& text, std::size_t end) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n", end), text.size()));
}

class TreeBuilder {
 public:
  XmlElement build(std::string_view& text, bool more_follows) {
    scan_.on_text([this](std::size_t depth, std::string_view part) { open_[depth]->text += part; });
    remove_document(text, scan_.run(text, more_follows));
    return std::move(root_);
  }

 private:
  void add(const XmlTag& tag) {
    open_.resize(tag.depth);
    XmlElement& element = open_.empty() ? root_ : open_.back()->children.emplace_back();
    open_.push_back(&element);
    element.name = tag.name;
    element.line = scan_.line();
    for (const char* const* pair = tag.attributes; *pair != nullptr; pair += 2) {
      element.attributes.emplace_back(pair[0], pair[1]);
    }
  }

  XmlElement root_;
  std::vector<XmlElement*> open_;
  XmlVisitor visit_{[this](const XmlTag& tag) { add(tag); }};
  Scan scan_{visit_};
};

}  // namespace

const std::string* XmlElement::find(std::string_view attribute) const {
  for (const auto& [key, value] : attributes) {
    if (key == attribute) return &value;
  }
  return nullptr;
}

const char* XmlTag::find(std::string_view attribute) const {
  for (const char* const* pair = attributes; *pair != nullptr; pair += 2) {
    if (pair[0] == attribute) return pair[1];
  }
  return nullptr;
}

XmlElement parse_xml(std::string_view text) { return TreeBuilder{}.build(text, false); }

XmlElement take_xml(std::string_view& text) { return TreeBuilder{}.build(text, true); }

void scan_xml(std::string_view& text, const XmlVisitor& visit) {
  remove_document(text, Scan{visit}.run(text, true));
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view{"&<>\"'\t\r\n"}.find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

}  // namespace st5800::detail
