#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <numbers>

#include "search/surrogate.hpp"

namespace winnow {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// The prior spread counts as this many observations.
constexpr double kPriorWeight = 3;
/// Lengths are fitted on at most this many points, and again only when the data has grown by half.
constexpr Eigen::Index kMostForLengths = 96;

MatrixXd matrix_of(std::span<const Point> points) {
  MatrixXd matrix(points.size(), points.empty() ? 0 : points[0].size());
  for (Eigen::Index i = 0; i < matrix.rows(); ++i)
    matrix.row(i) = Eigen::Map<const Eigen::RowVectorXd>(points[i].data(), matrix.cols());
  return matrix;
}

MatrixXd correlations(const MatrixXd& a, const MatrixXd& b, const VectorXd& lengths) {
  const MatrixXd x = a * lengths.cwiseInverse().asDiagonal(), y = b * lengths.cwiseInverse().asDiagonal();
  MatrixXd squared = -2 * x * y.transpose();
  squared.colwise() += x.rowwise().squaredNorm();
  squared.rowwise() += y.rowwise().squaredNorm().transpose();
  const Eigen::ArrayXXd distance = std::numbers::sqrt3 * squared.array().max(0).sqrt();
  return (1 + distance) * (-distance).exp();
}

class GaussianProcess : public Surrogate {
 public:
  explicit GaussianProcess(const GaussianProcessOptions& options) : options_(options) {}

  void fit(std::span<const Point> points, std::span<const double> values) override {
    points_ = matrix_of(points);
    if (points.empty()) return;
    const VectorXd observed = Eigen::Map<const VectorXd>(values.data(), points_.rows());
    if (lengths_.size() == 0) lengths_ = VectorXd::Constant(points_.cols(), options_.length);
    if (options_.fits_lengths && 2 * points_.rows() >= 3 * fitted_at_) fit_lengths(observed);
    solved_ = solve(points_, observed, lengths_);
  }

  std::vector<Belief> predict(std::span<const Point> points) const override {
    std::vector<Belief> beliefs(points.size(), {0, options_.prior_spread});
    if (points_.rows() == 0 || points.empty()) return beliefs;
    MatrixXd related = correlations(points_, matrix_of(points), lengths_);
    const VectorXd means = related.transpose() * solved_.weights;
    solved_.factor.matrixL().solveInPlace(related);
    for (Eigen::Index i = 0; i < means.size(); ++i)
      beliefs[i] = {solved_.mean + means[i],
                    std::sqrt(solved_.variance * std::max(0.0, 1 + options_.roughness - related.col(i).squaredNorm()))};
    return beliefs;
  }

 private:
  struct Solved {
    Eigen::LLT<MatrixXd> factor;
    VectorXd weights;
    double mean = 0, variance = 0;
    double misfit = 0;  ///< The negative logarithm of the posterior, up to a constant.
  };

  Solved solve(const MatrixXd& points, const VectorXd& observed, const VectorXd& lengths) const {
    const auto count = static_cast<double>(points.rows());
    MatrixXd covariance = correlations(points, points, lengths);
    covariance.diagonal().array() += options_.roughness;
    Solved solved{Eigen::LLT<MatrixXd>(covariance), {}};
    const VectorXd ones = solved.factor.solve(VectorXd::Ones(points.rows()));
    solved.mean = ones.dot(observed) / ones.sum();
    const VectorXd centred = observed.array() - solved.mean;
    solved.weights = solved.factor.solve(centred);
    solved.variance = (centred.dot(solved.weights) + kPriorWeight * options_.prior_spread * options_.prior_spread) /
                      (count - 1 + kPriorWeight);
    // A log-normal prior keeps each length within a few factors of its start.
    solved.misfit = 0.5 * (count + kPriorWeight) * std::log(solved.variance) +
                    solved.factor.matrixLLT().diagonal().array().log().sum() +
                    0.5 * (lengths.array() / options_.length).log().square().sum();
    return solved;
  }

  void fit_lengths(const VectorXd& observed) {
    fitted_at_ = points_.rows();
    const auto some = Eigen::seq(0, Eigen::last, (points_.rows() + kMostForLengths - 1) / kMostForLengths);
    const MatrixXd points = points_(some, Eigen::all);
    const VectorXd values = observed(some);
    double best = solve(points, values, lengths_).misfit;
    for (int pass = 0; pass < 2; ++pass)
      for (Eigen::Index i = 0; i < lengths_.size(); ++i)
        for (const double factor : {2.0, 0.5}) {
          VectorXd lengths = lengths_;
          lengths[i] *= factor;
          const double misfit = solve(points, values, lengths).misfit;
          if (misfit >= best) continue;
          best = misfit;
          lengths_ = lengths;
          break;
        }
  }

  GaussianProcessOptions options_;
  MatrixXd points_;
  VectorXd lengths_;
  Solved solved_;
  Eigen::Index fitted_at_ = 0;
};

}  // namespace

std::unique_ptr<Surrogate> make_gaussian_process(const GaussianProcessOptions& options) {
  return std::make_unique<GaussianProcess>(options);
}

}  // namespace winnow
