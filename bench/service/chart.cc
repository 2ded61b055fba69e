#include "bench/service/chart.h"

#include <algorithm>

#include "bench/service/bench.h"

namespace artifact_bloom {

std::string DrawChart(const std::vector<ChartGroup>& groups) {
  constexpr int kLabelWidth = 190;
  constexpr int kLongestBar = 440;
  std::string shapes;
  int y = 0;
  for (const auto& [title, bars] : groups) {
    y += 30;
    shapes += absl::StrFormat(
        "<text x='12' y='%d' font-weight='bold'>%s: digests a second</text>\n", y, title);
    const double most = std::ranges::max(bars, {}, &std::pair<std::string, double>::second).second;
    for (const auto& [name, value] : bars) {
      y += 22;
      const int width = std::max(1, static_cast<int>(kLongestBar * value / most));
      shapes += absl::StrFormat(
          "<text x='12' y='%d'>%s</text><rect x='%d' y='%d' width='%d' height='16' fill='%s'/>"
          "<text x='%d' y='%d'>%s</text>\n",
          y, name, kLabelWidth, y - 13, width, name == bars.front().first ? "#1f6feb" : "#9aa4af",
          kLabelWidth + width + 6, y, Short(value));
    }
  }
  return Cat("<svg xmlns='http://www.w3.org/2000/svg' width='700' height='", y + 16,
             "' font-family='sans-serif' font-size='13'>\n"
             "<rect width='100%' height='100%' fill='white'/>\n",
             shapes, "</svg>\n");
}

}  // namespace artifact_bloom
