#include "sdk/wire/documents.hpp"
#include "sdk/wire/elements.hpp"

namespace st5800::detail::wire {

std::string write_statement(const Statement& statement) {
  std::string xml = fmt::format("<Prepared-Statement sql=\"{}\">\n", encode_value(statement.where));
  for (const std::string& name : statement.select) {
    xml += fmt::format("  <select value=\"{}\"/>\n", encode_base64(name));
  }
  for (std::size_t i = 0; i < statement.parameters.size(); ++i) {
    if (const auto& value = statement.parameters[i]) {
      xml += fmt::format("  <parameter index=\"{}\" value=\"{}\"/>\n", i + 1, encode_value(*value));
    }
  }
  return xml += "</Prepared-Statement>\n";
}

Statement read_statement(std::string_view text, Value (*decode)(std::string_view)) {
  const XmlElement root = read_document(text, "Prepared-Statement");
  const std::string& sql = attribute(root, "sql");
  if (!sql.starts_with('S')) throw Malformed{"the query text does not have the tag S"};
  Statement statement;
  statement.where = decode_base64(sql.substr(1));
  for (const XmlElement& element : root.children) {
    if (element.name == "select") {
      statement.select.push_back(decode_base64(attribute(element, "value")));
    } else if (element.name == "key") {
      statement.key = decode_base64(attribute(element, "value"));
    } else if (element.name == "parameter") {
      // Far more than any cell takes, yet few enough to leave a gap for.
      constexpr std::size_t most_parameters = 250'000;
      const auto index = number_attribute<std::size_t>(element, "index");
      if (index < 1 || index > most_parameters) {
        throw Malformed{fmt::format("there is no parameter {}", index)};
      }
      if (index > statement.parameters.size()) statement.parameters.resize(index);
      statement.parameters[index - 1] = decode(attribute(element, "value"));
    }
  }
  return statement;
}

}  // namespace st5800::detail::wire
