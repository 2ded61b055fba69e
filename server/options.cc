#include "server/options.h"

namespace artifact_bloom {

StatusOr<std::optional<std::string>> TakeCatalogName(std::string& text) {
  const size_t equals = text.find('=');
  if (equals >= text.find_first_of(":/{*")) return std::nullopt;
  std::string catalog = text.substr(0, equals);
  text.erase(0, equals + 1);
  AB_RETURN_IF_ERROR(CheckCatalogName(catalog));
  return catalog;
}

}  // namespace artifact_bloom
