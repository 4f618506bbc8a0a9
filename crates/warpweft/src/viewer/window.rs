//! The window and its events. Pixels go through the host's memory, so it needs no GPU.

use std::cell::RefCell;
use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::{Duration, Instant};

use glam::{UVec2, Vec2, uvec2, vec2};
use softbuffer::Surface;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{KeyEvent, MouseButton, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::platform::run_on_demand::EventLoopExtRunOnDemand;
use winit::window::{Window, WindowId};

use super::playback::{FrameTimes, Playback};
use super::present::Presenter;
use super::{Frame, Scene, Viewer, dimensions, overlay};
use crate::{Error, Result, Texture};

/// How long the note about a screenshot stays up.
const NOTE_TIME: Duration = Duration::from_secs(2);

pub(super) fn run<S: Scene>(viewer: &Viewer, scene: S) -> Result<(), S::Error> {
    // A process can make only one.
    thread_local!(static EVENT_LOOP: RefCell<Option<EventLoop<()>>> = const { RefCell::new(None) });
    if std::thread::current().name() != Some("main") {
        return Err(no_window("only the main thread can open one").into());
    }
    let mut event_loop = EVENT_LOOP.take().map_or_else(new_event_loop, Ok)?;
    let mut app = App {
        viewer,
        scene,
        surface: None,
        presenter: Presenter::new(viewer),
        playback: Playback::default(),
        times: FrameTimes::default(),
        title: String::new(),
        shown: None,
        is_stale: true,
        frames_left: viewer.frames,
        next_frame: Instant::now(),
        pointer: None,
        is_pressed: false,
        note: None,
        outcome: Ok(()),
    };
    let ended = event_loop.run_app_on_demand(&mut app);
    EVENT_LOOP.set(Some(event_loop));
    app.outcome.and(ended.map_err(|error| no_window(error).into()))
}

fn new_event_loop() -> Result<EventLoop<()>> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let uses_display_server = cfg!(all(unix, not(target_os = "macos")));
    if uses_display_server
        && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"]
            .into_iter()
            .any(is_set)
    {
        return Err(no_window(
            "there is no display, since neither DISPLAY nor WAYLAND_DISPLAY is set",
        ));
    }
    EventLoop::new().map_err(no_window)
}

/// winit starts a system's error with a place in its own source, which is left out.
fn no_window(reason: impl Display) -> Error {
    let reason = reason.to_string();
    let cause = reason
        .strip_prefix("os error at ")
        .and_then(|rest| Some(rest.split_once(": ")?.1));
    Error::Unsupported(format!("cannot show a window: {}", cause.unwrap_or(&reason)))
}

struct App<'a, S: Scene> {
    viewer: &'a Viewer,
    scene: S,
    surface: Option<Surface<Rc<Window>, Rc<Window>>>,
    presenter: Presenter,
    playback: Playback,
    times: FrameTimes,
    title: String,
    shown: Option<Texture>,
    /// Whether the scene must be drawn again, even in a pause.
    is_stale: bool,
    frames_left: Option<u32>,
    next_frame: Instant,
    /// In the window's pixels, once it has been there.
    pointer: Option<Vec2>,
    is_pressed: bool,
    /// The viewer's own message, and when it goes.
    note: Option<(String, Instant)>,
    outcome: Result<(), S::Error>,
}

impl<S: Scene> App<'_, S> {
    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result<()> {
        let size = PhysicalSize::new(self.viewer.size.x, self.viewer.size.y);
        let attributes = Window::default_attributes()
            .with_title(&self.viewer.title)
            .with_inner_size(size);
        let window = Rc::new(event_loop.create_window(attributes).map_err(no_window)?);
        let context = softbuffer::Context::new(window.clone()).map_err(no_window)?;
        self.surface = Some(Surface::new(&context, window).map_err(no_window)?);
        Ok(())
    }

    fn end(&mut self, event_loop: &ActiveEventLoop, outcome: Result<(), S::Error>) {
        (self.outcome, self.surface) = (outcome, None);
        event_loop.exit();
    }

    fn redraw(&mut self, window: &Window) -> Result<(), S::Error> {
        let size = uvec2(window.inner_size().width, window.inner_size().height);
        if size.min_element() == 0 {
            return Ok(());
        }
        let (start, advances) = (Instant::now(), self.is_stale || !self.playback.is_paused);
        if advances {
            let frame = self.next(size);
            self.shown = Some(self.scene.draw(frame)?);
            self.frames_left = self.frames_left.map(|left| left.saturating_sub(1));
            self.is_stale = false;
        }
        self.paint(window, size)?;
        if advances {
            self.times.add(start.elapsed());
        }
        self.update_title(window);
        Ok(())
    }

    fn next(&mut self, size: UVec2) -> Frame {
        let (index, time, step) = self.playback.tick();
        let pointer = self.pointer.unwrap_or(size.as_vec2() / 2.0);
        let in_texels =
            |texture| self.presenter.placement(texture, size).locate(pointer) * dimensions(texture).as_vec2();
        Frame {
            time: time.as_secs_f32(),
            delta_time: step.as_secs_f32(),
            index,
            size,
            mouse: self.shown.as_ref().map_or(pointer, in_texels),
            is_pressed: self.is_pressed,
        }
    }

    fn paint(&mut self, window: &Window, size: UVec2) -> Result<()> {
        let (Some(surface), Some(texture)) = (&mut self.surface, &self.shown) else {
            return Ok(());
        };
        let [width, height] = size
            .to_array()
            .map(|length| NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN));
        surface.resize(width, height).map_err(no_window)?;
        let mut pixels = surface.buffer_mut().map_err(no_window)?;
        self.presenter.present(texture, size, &mut pixels)?;
        if let Some(message) = self
            .note
            .as_ref()
            .map(|(note, _)| note.as_str())
            .or(self.scene.message())
        {
            let zoom = window.scale_factor().round().max(1.0) as usize;
            overlay::write(&mut pixels, size.x as usize, message, zoom);
        }
        window.pre_present_notify();
        pixels.present().map_err(no_window)
    }

    fn update_title(&mut self, window: &Window) {
        let Some(texture) = &self.shown else { return };
        let pace = match self.playback.is_paused {
            true => "paused".into(),
            false => format!("{:.1} ms", self.times.mean.as_secs_f64() * 1e3),
        };
        let (size, device) = (dimensions(texture), texture.device().info().id());
        let slice = self
            .presenter
            .slice_of(texture)
            .map(|slice| format!(", slice {slice} of {},", texture.extent()[2]));
        let title = format!(
            "{} - {}x{}{} on {device} - {pace}",
            self.viewer.title,
            size.x,
            size.y,
            slice.unwrap_or_default()
        );
        if title != self.title {
            window.set_title(&title);
            self.title = title;
        }
    }

    fn press(&mut self, event_loop: &ActiveEventLoop, key: Key<&str>) {
        match key {
            Key::Named(NamedKey::Escape) | Key::Character("q" | "Q") => self.end(event_loop, Ok(())),
            Key::Named(NamedKey::Space) => self.playback.toggle_pause(),
            Key::Named(arrow @ (NamedKey::ArrowUp | NamedKey::ArrowDown)) => {
                let Some(texture) = &self.shown else { return };
                self.presenter
                    .move_slice(texture, if arrow == NamedKey::ArrowUp { 1 } else { -1 });
            }
            Key::Character("r" | "R") => {
                self.playback.restart();
                self.is_stale = true;
            }
            Key::Character("s" | "S") => {
                let Some(texture) = &self.shown else { return };
                let saved = self
                    .presenter
                    .image(texture)
                    .and_then(|image| save_screenshot(&image));
                let note = saved.map_or_else(|error| error.to_string(), |name| format!("saved {name}"));
                self.note = Some((note, Instant::now() + NOTE_TIME));
            }
            _ => {}
        }
    }

    fn window(&self) -> Option<Rc<Window>> {
        self.surface.as_ref().map(|surface| surface.window().clone())
    }

    fn frame_interval(&self, window: &Window) -> Duration {
        let of_monitor =
            || Some(window.current_monitor()?.refresh_rate_millihertz()? / 1000).filter(|&rate| rate > 0);
        Duration::from_secs(1) / self.viewer.frame_rate.or_else(of_monitor).unwrap_or(60)
    }
}

impl<S: Scene> ApplicationHandler for App<'_, S> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.surface.is_none()
            && let Err(error) = self.open(event_loop)
        {
            self.end(event_loop, Err(error.into()));
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
        let Some(window) = self.window().filter(|window| window.id() == id) else {
            return;
        };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.end(event_loop, Ok(())),
            WindowEvent::Resized(_) => self.is_stale = true,
            WindowEvent::CursorMoved { position, .. } => {
                self.pointer = Some(vec2(position.x as f32, position.y as f32))
            }
            WindowEvent::MouseInput {
                state,
                button: MouseButton::Left,
                ..
            } => self.is_pressed = state.is_pressed(),
            WindowEvent::KeyboardInput {
                event:
                    KeyEvent {
                        logical_key,
                        state,
                        repeat,
                        ..
                    },
                is_synthetic: false,
                ..
            } if state.is_pressed()
                && (!repeat
                    || matches!(logical_key, Key::Named(NamedKey::ArrowUp | NamedKey::ArrowDown))) =>
            {
                self.press(event_loop, logical_key.as_ref());
                window.request_redraw();
            }
            WindowEvent::RedrawRequested => match self.redraw(&window) {
                Ok(()) if self.frames_left != Some(0) => {}
                outcome => self.end(event_loop, outcome),
            },
            _ => {}
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(window) = self.window() else { return };
        let now = Instant::now();
        if now >= self.next_frame {
            self.next_frame = (self.next_frame + self.frame_interval(&window)).max(now);
            self.is_stale |= self.playback.is_paused && self.scene.has_changed();
            let note_has_gone = self.note.take_if(|(_, end)| now >= *end).is_some();
            if self.is_stale || note_has_gone || !self.playback.is_paused {
                window.request_redraw();
            }
        }
        event_loop.set_control_flow(ControlFlow::WaitUntil(self.next_frame));
    }
}

/// Saves under the first name that is free, and returns it.
fn save_screenshot(image: &image::RgbImage) -> Result<String> {
    let mut number = 0;
    loop {
        number += 1;
        let name = format!("screenshot-{number}.png");
        let failed = |error: &dyn Display| Error::file(format!("cannot write {name}: {error}"));
        let mut file = match File::create_new(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            created => BufWriter::new(created.map_err(|error| failed(&error))?),
        };
        image
            .write_to(&mut file, image::ImageFormat::Png)
            .map_err(|error| failed(&error))?;
        file.flush().map_err(|error| failed(&error))?;
        return Ok(name);
    }
}
