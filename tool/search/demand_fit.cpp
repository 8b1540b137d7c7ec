#include "search/demand_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

namespace winnow {
namespace {

/// A demand under this share of the largest does not matter, and neither does how it varies.
constexpr double kNegligible = 0.1;
/// Keeps the slopes finite while there are fewer points than coordinates.
constexpr double kRidge = 0.05;
/// The fits are blurred, so their maximum is taken smoothly.
constexpr double kSharpness = 3;

}  // namespace

DemandFit::DemandFit(std::span<const Point> points, std::span<const std::vector<double>> demands) {
  if (points.empty() || demands.front().empty()) return;
  const Eigen::Index rows = std::ssize(points), columns = std::ssize(points.front()) + 1;
  Eigen::MatrixXd x = Eigen::MatrixXd::Ones(rows, columns);
  for (Eigen::Index row = 0; row < rows; ++row)
    x.row(row).tail(columns - 1) = Eigen::Map<const Eigen::RowVectorXd>(points[row].data(), columns - 1);
  Eigen::VectorXd largest(rows);
  for (Eigen::Index row = 0; row < rows; ++row) largest[row] = std::ranges::max(demands[row]);
  const double least = largest.minCoeff();
  // A configuration counts by its speed, so that one which has fallen off a cliff, as by spills, bends the fit little.
  const Eigen::MatrixXd weighted = x.transpose() * (least * largest.cwiseInverse()).asDiagonal();
  Eigen::MatrixXd normal = weighted * x;
  normal.diagonal().tail(columns - 1).array() += kRidge;
  const Eigen::LLT<Eigen::MatrixXd> factor(normal);
  for (size_t resource = 0; resource < demands.front().size(); ++resource) {
    Eigen::VectorXd y(rows);
    for (Eigen::Index row = 0; row < rows; ++row)
      y[row] = std::log(std::max(demands[row][resource], kNegligible * least));
    const Eigen::VectorXd weights = factor.solve(weighted * y);
    weights_.emplace_back(weights.begin(), weights.end());
  }
}

double DemandFit::operator()(const Point& point) const {
  double sum = weights_.empty() ? 1 : 0;
  for (const std::vector<double>& weights : weights_)
    sum += std::exp(kSharpness * std::inner_product(point.begin(), point.end(), weights.begin() + 1, weights.front()));
  return std::log(sum) / kSharpness;
}

}  // namespace winnow
