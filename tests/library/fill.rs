//! The fill against a plain queue.

use std::collections::VecDeque;

use ndarray::{Array3, indices_of};
use proptest::prelude::*;
use rand::prelude::{SeedableRng, StdRng};
use voxkiln::segmentation::{Request, Segmentation, Speed};
use voxkiln::{Error, Runner};

use crate::{FACES, devices, download, neighbour, seeded, upload};

/// Applies `keep(u, u')` until nothing changes. `None` is a barrier.
fn settle(u: &mut Array3<i32>, g: &Array3<Option<i32>>, keep: fn(i32, i32) -> i32) {
    let mut queue: VecDeque<[usize; 3]> = indices_of(u).into_iter().map(Into::into).collect();
    while let Some(at) = queue.pop_front() {
        let around = FACES.map(|face| neighbour(u, at, face));
        let sum: i32 = around.iter().map(|&next| u[next]).sum();
        let new = keep(u[at], g[at].map_or(-127, |g| ((sum + g + 2) >> 2).clamp(-127, 127)));
        if new != u[at] {
            u[at] = new;
            queue.extend(around);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn ends_where_a_queue_does(
        shape in (prop_oneof![Just(1), 2..22usize], 1..30usize, 1..70usize),
        bias in -40..110i32,
        seed in any::<u64>(),
        shapes in 0..2usize,
    ) {
        let (device, random) = (devices()[shapes].clone(), &mut StdRng::seed_from_u64(seed));
        let mut runner = Runner::new(Segmentation::new(&upload(&device, &Array3::<u8>::zeros(shape))).unwrap());
        // The second round also shows that nothing is left of the first.
        for _ in 0..2 {
            let speeds = Array3::from_shape_simple_fn(shape, || (bias + rand::Rng::random_range(random, -150..150i32)).clamp(-127, 127));
            let mut marks = |share| Array3::from_shape_simple_fn(shape, || u8::from(rand::Rng::random_bool(random, share)));
            let (seeds, barrier) = (marks(0.03), marks(0.02));
            // With this smoothness λ is 2, so that D = 1 is the speed 127.
            let request = Request {
                speed: Speed::Image(upload(&device, &speeds.mapv(|speed| speed as f32 / 127.0))),
                surface_smoothness: Some(if shape.0 == 1 { 0.5 } else { 1.0 }),
                seed_mask: Some(upload(&device, &seeds)),
                barrier: Some(upload(&device, &barrier)),
                ..Request::default()
            };
            runner.settled().unwrap().start(&request).unwrap();
            let ending = runner.complete().map(drop);
            let context = runner.settled().unwrap();

            let g = Array3::from_shape_fn(shape, |at| (barrier[at] == 0).then_some(2 * speeds[at]));
            let mut u = Array3::from_shape_fn(shape, |at| if seeds[at] > barrier[at] { 127 } else { -127 });
            settle(&mut u, &g, i32::max);
            settle(&mut u, &g, i32::min);
            prop_assert!(download(&context.field(None).unwrap()).mapv(|value| (127.0 * value).round() as i32) == u);
            prop_assert_eq!(matches!(ending, Err(Error::NoResult(_))), u.iter().all(|&u| u <= 0));
            prop_assert_eq!(context.report().unwrap().active, 0);
        }
    }
}
