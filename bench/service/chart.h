#pragma once

#include <string>
#include <vector>

namespace artifact_bloom {

struct ChartGroup {
  std::string title;
  // The first is drawn in colour.
  std::vector<std::pair<std::string, double>> bars;
};

// Horizontal bars as SVG. Each group has its own linear scale.
std::string DrawChart(const std::vector<ChartGroup>& groups);

}  // namespace artifact_bloom
