#include "tests/fuzz/target.hpp"

#include <st5800/schema_design.hpp>

#include <stdexcept>
#include <string>

namespace st5800::fuzz {

const Schema& recorded_schema() {
  static const SchemaDesign design =
      SchemaDesign{}.with_file(ST5800_SOURCE_DIR "/tests/conformance/recordings/schema.xml");
  return design.schema();
}

void require(bool kept, std::string_view promise) {
  if (!kept) throw std::logic_error{"broken promise: " + std::string{promise}};
}

}  // namespace st5800::fuzz
