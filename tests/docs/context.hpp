// What the manual's blocks of code may take for granted.

#include <array>
#include <cmath>
#include <tandem/tandem.hpp>

struct Simulator : tandem::Pendulum {
  bool running() const;
  std::array<float, 3> state() const;
  double reward() const;
  bool fell() const;
  bool timed_out() const;
  int falls() const;
};

extern Simulator sim;
extern tandem::CartPole env;
extern tandem::Ppo<> agent;
extern tandem::DenseNetwork<> network;
extern tandem::DenseNetwork<> other;
extern tandem::DenseNetwork<> critic;
extern tandem::ConstMatrixView observations;
extern std::array<float, 3> observation;
