//! What a host can choose about a registration.

use crate::Result;
use crate::error::require;

/// The kind of transform to find. Each starts from the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Rotation and translation.
    Rigid,
    /// Also scaling and shear.
    Affine,
    /// A linear part and a displacement field.
    Deformable,
}

/// What is minimised. The values are those in `metric.glsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// For any two contrasts.
    LocalCorrelation = 0,
    /// For images with the same intensities.
    SquaredDifferences = 1,
    /// For any two contrasts whose relation is the same everywhere.
    MutualInformation = 2,
}

impl Metric {
    /// Brings the cost to the scale of local correlation's, which regularisers are weighed against.
    pub(super) fn weight(self) -> f64 {
        match self {
            Self::LocalCorrelation => 1.0,
            // Differences of about a twentieth of the intensity range count as noise.
            Self::SquaredDifferences => 400.0,
            // At full weight, a field bends to fit shading that one table cannot explain.
            Self::MutualInformation => 0.15,
        }
    }
}

/// How a displacement field is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Gauss-Newton with an elastic energy, or between subjects a composition of smooth steps.
    Elastic,
    /// Regularised gradient flow on squared differences.
    GradientFlow,
}

/// What a displacement field must be able to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    /// Motion and slow change in one person.
    SameSubject,
    /// The differences between two people.
    InterSubject,
}

/// How to register.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The kind of transform to find.
    pub model: Model,
    /// `None` is local correlation, or squared differences for gradient flow.
    pub metric: Option<Metric>,
    /// How a displacement field is found.
    pub method: Method,
    /// What a displacement field must be able to follow.
    pub preset: Preset,
    /// Multiplies the preset's stiffness.
    pub smoothness: f64,
    /// Whether to try other starts than the given placement.
    pub search: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::implied_by(None, None, None)
    }
}

impl Options {
    /// The defaults that go with what a host has named. To name a method or a preset asks for a
    /// field, unless the model is named too.
    pub fn implied_by(
        model: Option<Model>,
        method: Option<Method>,
        preset: Option<Preset>,
    ) -> Self {
        let asks_for_field = method.is_some() || preset.is_some();
        Self {
            model: model.unwrap_or(if asks_for_field { Model::Deformable } else { Model::Rigid }),
            metric: None,
            method: method.unwrap_or(Method::Elastic),
            preset: preset.unwrap_or(Preset::SameSubject),
            smoothness: 1.0,
            search: true,
        }
    }

    pub(crate) fn metric(&self) -> Metric {
        let flows = self.method == Method::GradientFlow;
        self.metric.unwrap_or(if flows {
            Metric::SquaredDifferences
        } else {
            Metric::LocalCorrelation
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let smoothness = self.smoothness;
        require!(
            (0.01..=100.0).contains(&smoothness),
            "smoothness: {smoothness} is not between 0.01 and 100"
        );
        if self.method == Method::GradientFlow {
            require!(
                self.model == Model::Deformable,
                "method: gradient flow needs a deformable transform"
            );
            require!(
                self.metric() == Metric::SquaredDifferences,
                "metric: gradient flow works on SSD alone"
            );
        }
        Ok(())
    }
}
