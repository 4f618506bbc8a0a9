//! What has no right derivative is an error, and nothing else is.

use warpweft::algorithms::{Scratch, Sum, reduce};
use warpweft::derivatives::{Rule, detached, stop_gradient};
use warpweft::prelude::*;

use super::{gradient_of_sum, hlsl, metal};
use crate::harness::{assert_fails, each_device};

#[test]
fn a_lost_derivative_is_refused_with_its_line() {
    let in_hlsl = [
        ("Y[id] = asfloat(asuint(X[id]) + 1);", "bits"),
        ("Y[id] = f16tof32(f32tof16(X[id]));", "bits"),
        (
            "InterlockedMax(W[0], asuint(X[id])); AllMemoryBarrierWithGroupSync(); Y[id] = asfloat(W[0]);",
            "atomic",
        ),
        (
            "InterlockedAdd(W[0], uint(X[id] * 1e4)); AllMemoryBarrierWithGroupSync(); Y[id] = W[0] / 1e4;",
            "as integers",
        ),
    ];
    let in_metal = [
        (
            "atomic_fetch_max_explicit(&A[0], X[id], memory_order_relaxed);",
            "atomic",
        ),
        (
            "atomic_exchange_explicit(&A[0], X[id], memory_order_relaxed);",
            "atomic",
        ),
        (
            "atomic_store_explicit(&A[0], X[id], memory_order_relaxed);",
            "comes first",
        ),
        (
            "if (id > 0) Y[id] = atomic_fetch_add_explicit(&A[0], X[id], memory_order_relaxed);",
            "atomic",
        ),
        ("Y[id] = ((const device half *)X)[2 * id + 1];", "another size"),
    ];
    each_device(|device| {
        for (body, cause) in in_hlsl {
            assert_fails(
                gradient_of_sum(device, &hlsl("", body)?, &[1.0, 2.0]),
                &["test.compute:5", cause],
            );
        }
        for (body, cause) in in_metal {
            assert_fails(
                gradient_of_sum(device, &metal(body)?, &[1.0, 2.0]),
                &["test.metal:5", cause],
            );
        }
        Ok(())
    });
}

#[test]
fn a_loss_that_nobody_asks_about_does_no_harm() {
    let bodies = [
        "InterlockedMax(W[0], asuint(X[id])); Y[id] = 2 * X[id];",
        "Y[id] = 2 * X[id] + asfloat(asuint(detach(X[id])) + 1);",
        "Y[id] = 2 * X[id] + (asuint(X[id]) * 747796405u >> 8) * 1e-9;",
    ];
    each_device(|device| {
        for body in bodies {
            assert_eq!(
                gradient_of_sum(device, &hlsl("", body)?, &[1.0, 2.0])?,
                [2.0, 2.0]
            );
        }
        Ok(())
    });
}

#[kernel]
fn double(id: usize, from: &[f32], to: &mut [f32]) {
    to[id] = 2.0 * from[id];
}

#[test]
fn a_tape_refuses_what_it_has_not_seen() {
    each_device(|device| {
        let (x, y) = (device.buffer(&[1.0f32])?, device.buffer(&[0.0f32])?);
        let (tracked, launch) = (|| device.tape().track(&x), || double::launch(device, 1, &x, &y));
        let tape = tracked().track("Missing").record(launch)?;
        let gradients = tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?;
        assert_fails(gradients.of(&y), &["does not track"]);
        assert_fails(gradients.of("Missing"), &["no kernel", "Missing"]);
        assert_fails(tape.forward(|seeds| seeds.of(&y).map(drop)), &["does not track"]);

        let kernel = metal("Y[id] = X[id];")?;
        kernel.set_slice("X", &[1.0f32])?.set_buffer("Y", &y)?;
        assert_fails(
            tracked().track("X").record(|| kernel.dispatch(device, 1)),
            &["`X` is a buffer"],
        );

        let elsewhere = || std::thread::scope(|scope| scope.spawn(launch).join().unwrap());
        assert_fails(tracked().record(elsewhere), &["another thread"]);
        assert_fails(
            tracked().record(|| tracked().record(launch).map(drop)),
            &["inside another"],
        );
        assert_fails(
            tracked().record(|| tape.backward(|_| Ok(())).map(drop)),
            &["second derivatives"],
        );
        assert_fails(
            tracked().record(|| double::launch(device, 1, &x.as_window(0, 2)?, &y)),
            &["window"],
        );
        let without_input = || Rule::new(|_| Ok(())).output(&y).run(device, launch);
        assert_fails(tracked().record(without_input), &["neither an input"]);
        Ok(())
    });
}

#[kernel]
fn scale(id: usize, values: &mut [f32], factor: f32) {
    values[id] *= factor;
}

#[test]
fn a_value_that_passes_through_the_host_is_refused() {
    each_device(|device| {
        let (x, y, rate) = (
            device.buffer(&[1.0f32])?,
            device.buffer(&[0.0f32])?,
            Uniform::new(3.0),
        );
        let after_double = |work: &dyn Fn() -> warpweft::Result<()>| {
            let tape = device.tape().track(&x).track(&rate);
            let tape = tape.record(|| double::launch(device, 1, &x, &y).and_then(|()| work()))?;
            tape.backward(|seeds| seeds.of(&y)?.fill(1.0))?.of(&x)?.to_vec()
        };
        let scale_by = |factor: f32| scale::launch(device, 1, &y, factor);
        let elsewhere = || std::thread::scope(|scope| scope.spawn(|| y.to_vec()).join().unwrap());
        assert_fails(
            after_double(&|| scale_by(y.to_vec()?[0])),
            &["`scale`", "`double` wrote", "detached"],
        );
        assert_fails(after_double(&|| scale_by(elsewhere()?[0])), &["through the host"]);
        assert_fails(
            after_double(&|| y.write(&x.to_vec()?)),
            &["an upload", "through the host"],
        );
        assert_fails(
            after_double(&|| y.fill(y.read_async(..)?.wait()?[0])),
            &["through the host"],
        );
        assert_fails(
            after_double(&|| scale_by(reduce(&y, Sum, &mut Scratch::new())?)),
            &["`reduce` wrote"],
        );
        assert_fails(after_double(&|| scale_by(2.0 * rate.get())), &["tracked uniform"]);

        let mut copy = None;
        let tape = device.tape().track(&x).record(|| {
            copy = Some(device.buffer(&x.to_vec()?)?);
            Ok(())
        })?;
        let copy = &copy.unwrap();
        assert_fails(
            tape.backward(|seeds| seeds.of(copy)?.fill(1.0)),
            &["through the host"],
        );
        assert_fails(
            tape.forward(|seeds| seeds.of(&x)?.fill(1.0))?.of(copy),
            &["through the host"],
        );

        // What comes last, has no derivative or is detached does no harm.
        let other = device.buffer(&[5.0f32])?;
        assert_eq!(after_double(&|| y.to_vec().map(drop))?, [2.0]);
        assert_eq!(after_double(&|| scale_by(other.to_vec()?[0]))?, [10.0]);
        assert_eq!(after_double(&|| scale_by(detached(|| y.to_vec())?[0]))?, [4.0]);
        let stopped = || {
            other.copy_from(&y)?;
            stop_gradient(&other);
            scale_by(other.to_vec()?[0])
        };
        assert_eq!(after_double(&stopped)?, [4.0]);
        Ok(())
    });
}
