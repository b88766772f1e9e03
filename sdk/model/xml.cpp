#include "sdk/model/xml.hpp"

#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <memory>
#include <new>
#include <optional>

namespace st5800::model {
namespace {

/// Builds the tree of one document from expat's callbacks.
class TreeBuilder {
 public:
  TreeBuilder() {
    if (!parser_) throw std::bad_alloc{};
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          guard(self, [&](TreeBuilder& builder) { builder.open(name, attributes); });
        },
        [](void* self, const char* /*name*/) {
          guard(self, [](TreeBuilder& builder) { builder.close(); });
        });
    // Entities could expand without limit. Without them a DOCTYPE is harmless, and Sun's own
    // schema files have one.
    XML_SetEntityDeclHandler(parser_.get(), [](void* self, auto... /*declaration*/) {
      guard(self, [](TreeBuilder& builder) { builder.fail("entity declarations are refused"); });
    });
  }

  /// With `more_follows` it stops at the end of the root, and removes what it read from `text`.
  XmlElement parse(std::string_view& text, bool more_follows) {
    if (text.size() > INT_MAX) fail("the document is too long");
    stop_at_end_ = more_follows;
    const auto status = XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), 1);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK && !(root_ && more_follows)) {
      const XML_Error code = XML_GetErrorCode(parser_.get());
      if (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN ||
          code == XML_ERROR_PARTIAL_CHAR) {
        fail<XmlEndsEarly>(XML_ErrorString(code));
      }
      fail(XML_ErrorString(code));
    }
    text.remove_prefix(end_);
    return std::move(*root_);
  }

 private:
  /// No exception may pass through expat.
  template <typename Step>
  static void guard(void* self, Step step) noexcept {
    auto& builder = *static_cast<TreeBuilder*>(self);
    if (builder.failure_) return;
    try {
      step(builder);
    } catch (...) {
      builder.failure_ = std::current_exception();
      XML_StopParser(builder.parser_.get(), XML_FALSE);
    }
  }

  void open(const char* name, const char** attributes) {
    if (open_.size() == max_xml_depth) {
      fail(fmt::format("elements are nested more than {} deep", max_xml_depth));
    }
    XmlElement& element = open_.emplace_back();
    element.name = name;
    element.line = XML_GetCurrentLineNumber(parser_.get());
    element.attributes.reserve(XML_GetSpecifiedAttributeCount(parser_.get()) / 2);
    for (; *attributes != nullptr; attributes += 2) {
      element.attributes.emplace_back(attributes[0], attributes[1]);
    }
  }

  void close() {
    XmlElement element = std::move(open_.back());
    open_.pop_back();
    if (!open_.empty()) {
      open_.back().children.push_back(std::move(element));
      return;
    }
    root_ = std::move(element);
    end_ = XML_GetCurrentByteIndex(parser_.get()) + XML_GetCurrentByteCount(parser_.get());
    if (stop_at_end_) XML_StopParser(parser_.get(), XML_FALSE);
  }

  template <typename Kind = XmlError>
  [[noreturn]] void fail(std::string_view cause) const {
    throw Kind{fmt::format("line {}: {}", XML_GetCurrentLineNumber(parser_.get()), cause)};
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  std::vector<XmlElement> open_;
  std::optional<XmlElement> root_;
  std::size_t end_ = 0;
  bool stop_at_end_ = false;
  std::exception_ptr failure_;
};

}  // namespace

const std::string* XmlElement::find(std::string_view attribute) const {
  for (const auto& [key, value] : attributes) {
    if (key == attribute) return &value;
  }
  return nullptr;
}

XmlElement parse_xml(std::string_view text) { return TreeBuilder{}.parse(text, false); }

XmlElement take_xml(std::string_view& text) {
  XmlElement root = TreeBuilder{}.parse(text, true);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return root;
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

}  // namespace st5800::model
