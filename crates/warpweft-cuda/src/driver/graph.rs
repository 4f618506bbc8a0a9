//! Work that the driver has prepared to run as one.

use std::ptr::{null, null_mut};
use std::sync::{Arc, PoisonError};

use warpweft_backend::{Error, Result};

use super::adapter::CAPTURES;
use super::sys::{self, CUgraphConditionalNodeType, CUgraphNodeType, CUstreamCaptureMode};
use super::{Context, Function, Handle, Stream};

const MODE: CUstreamCaptureMode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;

/// Its methods take `&mut self` because the driver does not lock its graphs.
pub struct Graph {
    instance: Handle<sys::CUgraphExec_st>,
    /// What the instance was made from, and what nodes belong to.
    template: Handle<sys::CUgraph_st>,
    context: Arc<Context>,
}

/// A launch in a graph.
pub struct Node(Handle<sys::CUgraphNode_st>);

impl Node {
    /// The launch that has just been put on a stream that is being captured.
    pub fn latest(stream: &Stream) -> Result<Self> {
        let (mut status, mut nodes, mut count) = (0, null(), 0);
        // SAFETY: the stream is alive, and the driver's list lasts until the next call on it.
        stream.enter(|stream| unsafe {
            call!(cuStreamGetCaptureInfo_v2(
                stream,
                &raw mut status,
                null_mut(),
                null_mut(),
                &raw mut nodes,
                &raw mut count
            ))?;
            match count {
                1 => Ok(Self(Handle(*nodes))),
                _ => Err(Error::Driver(format!("a captured launch became {count} nodes"))),
            }
        })
    }
}

impl Graph {
    /// Records what `queue` puts on the stream that it is given.
    pub fn capture(context: &Arc<Context>, queue: impl FnOnce(&Stream) -> Result<()>) -> Result<Self> {
        let mut graph = Self::empty(context);
        // SAFETY: the stream is alive and idle.
        let begin = |stream| unsafe { call!(cuStreamBeginCapture_v2(stream, MODE)) };
        capture(context, begin, queue, &mut graph.template.0)?;
        graph.instantiate()
    }

    /// As [`capture`](Self::capture), for work that is repeated until it clears the condition that it is given.
    pub fn capture_loop(
        context: &Arc<Context>,
        queue: impl FnOnce(&Stream, sys::CUgraphConditionalHandle) -> Result<()>,
    ) -> Result<Self> {
        let mut graph = Self::empty(context);
        // SAFETY: the template is alive, and owns the list of bodies, to which the driver points the parameters.
        let (condition, body) = context.enter(|| unsafe {
            graph.template.0 = create!(cuGraphCreate(0))?;
            let (template, flags) = (graph.template.0, sys::CU_GRAPH_COND_ASSIGN_DEFAULT);
            let mut parameters = sys::CUgraphNodeParams {
                type_: CUgraphNodeType::CU_GRAPH_NODE_TYPE_CONDITIONAL,
                reserved0: [0; 3],
                handle: create!(cuGraphConditionalHandleCreate(
                    template,
                    context.handle.0,
                    1,
                    flags
                ))?,
                conditional_type: CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE,
                size: 1,
                phGraph_out: null_mut(),
                ctx: context.handle.0,
                reserved1: [0; 26],
            };
            let _node: sys::CUgraphNode = create!(cuGraphAddNode(template, null(), 0, &raw mut parameters))?;
            Ok((parameters.handle, *parameters.phGraph_out))
        })?;
        // SAFETY: the stream is alive and idle, and the body lives as long as the template.
        let begin =
            |stream| unsafe { call!(cuStreamBeginCaptureToGraph(stream, body, null(), null(), 0, MODE)) };
        capture(context, begin, |stream| queue(stream, condition), &mut null_mut())?;
        graph.instantiate()
    }

    fn empty(context: &Arc<Context>) -> Self {
        Self {
            instance: Handle(null_mut()),
            template: Handle(null_mut()),
            context: context.clone(),
        }
    }

    fn instantiate(mut self) -> Result<Self> {
        // SAFETY: the template is alive.
        let instantiate = || unsafe { create!(cuGraphInstantiateWithFlags(self.template.0, 0)) };
        self.instance.0 = self.context.enter(instantiate)?;
        Ok(self)
    }

    /// Changes a launch, but not in the runs of the graph that are queued already.
    ///
    /// # Safety
    ///
    /// The node was made while this graph was captured.
    pub unsafe fn set_launch(
        &mut self,
        node: &Node,
        function: &Function,
        groups: [u32; 3],
        parameters: &[u8],
    ) -> Result<()> {
        function.as_node(groups, parameters, |launch| {
            // SAFETY: the template keeps the node alive, and the driver copies the parameters at once.
            let set = || unsafe { call!(cuGraphExecKernelNodeSetParams(self.instance.0, node.0.0, launch)) };
            self.context.enter(set)
        })
    }

    pub fn launch(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: both handles are alive, and no other thread has the graph.
        stream.enter(|stream| unsafe { call!(cuGraphLaunch(self.instance.0, stream)) })
    }
}

/// Ends the capture even if `queue` fails, and puts the graph that it has filled in `filled`.
fn capture(
    context: &Arc<Context>,
    begin: impl FnOnce(sys::CUstream) -> Result<()>,
    queue: impl FnOnce(&Stream) -> Result<()>,
    filled: &mut sys::CUgraph,
) -> Result<()> {
    // A stream of its own keeps other threads' commands out of the graph.
    let stream = Stream::new(context)?;
    let _capturing = CAPTURES.read().unwrap_or_else(PoisonError::into_inner);
    stream.enter(|capturing| {
        begin(capturing)?;
        let queued = queue(&stream);
        // SAFETY: the capture began above.
        queued.and(unsafe { call!(cuStreamEndCapture(capturing, filled)) })
    })
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: each is destroyed once, if it was made. The driver puts that off for a graph that is still running.
        self.context.release(|| unsafe {
            if !self.instance.0.is_null() {
                call!(cuGraphExecDestroy(self.instance.0))?;
            }
            if !self.template.0.is_null() {
                call!(cuGraphDestroy(self.template.0))?;
            }
            Ok(())
        });
    }
}
