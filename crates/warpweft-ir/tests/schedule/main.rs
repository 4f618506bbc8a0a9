//! A scheduled kernel must leave memory exactly as the original does. The interpreter runs both.

mod candidates;
mod guesses;
mod harness;
mod loops;
