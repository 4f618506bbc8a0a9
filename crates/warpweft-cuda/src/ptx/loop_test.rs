//! The kernel that ends each round of a graph's loop.

use super::{Assembly, Parameters};

/// Its parameters are the loop's condition and three addresses: those of the rounds left, which it counts down, and
/// of two words that stop the loop. Those are read as bytes, since a range of a buffer need not be aligned.
const TEXT: &str = "\
.version 7.0
.target sm_70
.address_size 64

.extern .func cudaGraphSetConditional(.param .b64 condition, .param .b32 value);

.visible .entry loop_test(.param .align 16 .b8 parameters[32])
{
    .reg .b64 %condition, %rounds, %flag, %failure;
    .reg .b32 %left, %byte<8>, %value;
    .reg .pred %again;
    .param .b64 condition;
    .param .b32 value;

    ld.param.v2.u64 {%condition, %rounds}, [parameters];
    ld.param.v2.u64 {%flag, %failure}, [parameters+16];
    ld.global.u32 %left, [%rounds];
    ld.global.u8 %byte0, [%flag];
    ld.global.u8 %byte1, [%flag+1];
    ld.global.u8 %byte2, [%flag+2];
    ld.global.u8 %byte3, [%flag+3];
    ld.global.u8 %byte4, [%failure];
    ld.global.u8 %byte5, [%failure+1];
    ld.global.u8 %byte6, [%failure+2];
    ld.global.u8 %byte7, [%failure+3];
    lop3.b32 %value, %byte0, %byte1, %byte2, 0xfe;
    lop3.b32 %value, %value, %byte3, %byte4, 0xfe;
    lop3.b32 %value, %value, %byte5, %byte6, 0xfe;
    or.b32 %value, %value, %byte7;
    sub.u32 %left, %left, 1;
    st.global.u32 [%rounds], %left;
    setp.eq.u32 %again, %value, 0;
    setp.ne.and.u32 %again, %left, 0, %again;
    selp.u32 %value, 1, 0, %again;
    st.param.b64 [condition], %condition;
    st.param.b32 [value], %value;
    call.uni cudaGraphSetConditional, (condition, value);
    ret;
}
";

pub(crate) fn loop_test() -> Assembly {
    Assembly {
        text: TEXT.into(),
        entry: "loop_test".into(),
        parameters: Parameters::new(&[], 32, false),
        dynamic_shared: 0,
        private: 0,
        is_dependent: false,
    }
}
