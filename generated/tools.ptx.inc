// Generated from tools/rig/kernels.cu by tools/dev/ptx.sh. Do not edit.
R"ptx(
.version 4.2
.target sm_52
.address_size 64
.visible .entry cistern_spin(
 .param .align 8 .b8 cistern_spin_param_0[24]
)
{
 .reg .pred %p<4>;
 .reg .b32 %r<13>;
 .reg .b64 %rd<8>;
 mov.u32 %r3, %ctaid.x;
 mov.u32 %r4, %ntid.x;
 mul.wide.u32 %rd2, %r3, %r4;
 mov.u32 %r5, %tid.x;
 cvt.u64.u32 %rd3, %r5;
 add.s64 %rd4, %rd2, %rd3;
 ld.param.b64 %rd5, [cistern_spin_param_0+16];
 setp.ge.u64 %p1, %rd4, %rd5;
 @%p1 bra $L__BB0_6;
 mov.b64 %rd1, cistern_spin_param_0;
 ld.param.b32 %r1, [%rd1+8];
 setp.eq.b32 %p2, %r1, 0;
 mov.b32 %r12, 1;
 @%p2 bra $L__BB0_5;
 mov.b32 %r10, 0;
 mov.b32 %r11, %r1;
$L__BB0_3:
 .pragma "nounroll";
 shr.u32 %r6, %r11, 7;
 xor.b32 %r7, %r6, %r11;
 mul.lo.s32 %r2, %r7, -1640531535;
 add.s32 %r11, %r10, %r2;
 add.s32 %r10, %r10, 1;
 setp.eq.b32 %p3, %r1, %r10;
 @%p3 bra $L__BB0_4;
 bra.uni $L__BB0_3;
$L__BB0_4:
 add.s32 %r8, %r2, %r10;
 add.s32 %r9, %r8, -1;
 or.b32 %r12, %r9, 1;
$L__BB0_5:
 ld.param.b64 %rd6, [%rd1];
 cvta.to.global.u64 %rd7, %rd6;
 st.global.b32 [%rd7], %r12;
$L__BB0_6:
 ret;
}
.visible .entry cistern_add_one(
 .param .align 8 .b8 cistern_add_one_param_0[24]
)
{
 .reg .pred %p<2>;
 .reg .b32 %r<6>;
 .reg .b64 %rd<13>;
 mov.u32 %r1, %ctaid.x;
 mov.u32 %r2, %ntid.x;
 mul.wide.u32 %rd3, %r1, %r2;
 mov.u32 %r3, %tid.x;
 cvt.u64.u32 %rd4, %r3;
 add.s64 %rd2, %rd3, %rd4;
 ld.param.b64 %rd5, [cistern_add_one_param_0+16];
 setp.ge.u64 %p1, %rd2, %rd5;
 @%p1 bra $L__BB1_2;
 mov.b64 %rd1, cistern_add_one_param_0;
 ld.param.b64 %rd6, [%rd1];
 cvta.to.global.u64 %rd7, %rd6;
 shl.b64 %rd8, %rd2, 2;
 add.s64 %rd9, %rd7, %rd8;
 ld.global.b32 %r4, [%rd9];
 add.f32 %r5, %r4, 0f3F800000;
 ld.param.b64 %rd10, [%rd1+8];
 cvta.to.global.u64 %rd11, %rd10;
 add.s64 %rd12, %rd11, %rd8;
 st.global.b32 [%rd12], %r5;
 st.global.b32 [%rd9], %r5;
$L__BB1_2:
 ret;
}
.visible .entry cistern_stamp(
 .param .align 8 .b8 cistern_stamp_param_0[80]
)
{
 .reg .pred %p<17>;
 .reg .b16 %rs<6>;
 .reg .b32 %r<7>;
 .reg .b64 %rd<29>;
 mov.u32 %r3, %ctaid.x;
 mov.u32 %r4, %ntid.x;
 mul.wide.u32 %rd14, %r3, %r4;
 mov.u32 %r5, %tid.x;
 cvt.u64.u32 %rd15, %r5;
 add.s64 %rd27, %rd14, %rd15;
 ld.param.b64 %rd2, [cistern_stamp_param_0+72];
 setp.ge.u64 %p2, %rd27, %rd2;
 @%p2 bra $L__BB2_19;
 mov.b64 %rd1, cistern_stamp_param_0;
 ld.param.b64 %rd16, [%rd1];
 cvta.to.global.u64 %rd3, %rd16;
 ld.param.b64 %rd25, [%rd1+40];
 setp.ne.b64 %p3, %rd25, 0;
 ld.param.b64 %rd17, [%rd1+8];
 setp.eq.b64 %p4, %rd17, 0;
 or.pred %p5, %p3, %p4;
 @%p5 bra $L__BB2_5;
 ld.param.b64 %rd19, [%rd1+24];
 cvta.to.global.u64 %rd4, %rd19;
 ld.param.b32 %r1, [%rd1+16];
 cvt.u16.u32 %rs1, %r1;
 mov.b64 %rd18, 0;
 and.b16 %rs3, %rs1, 255;
 mov.b64 %rd26, %rd18;
 bra.uni $L__BB2_3;
$L__BB2_4:
 st.global.b8 [%rd11], %rs1;
$L__BB2_12:
 add.s64 %rd26, %rd26, 1;
 setp.lt.u64 %p8, %rd26, %rd17;
 mov.b64 %rd25, 0;
 @%p8 bra $L__BB2_3;
 bra.uni $L__BB2_5;
$L__BB2_3:
 .pragma "nounroll";
 cvta.to.global.u64 %rd20, %rd18;
 setp.ne.b64 %p6, %rd4, %rd20;
 add.s64 %rd11, %rd3, %rd26;
 @%p6 bra $L__BB2_10;
 bra.uni $L__BB2_4;
$L__BB2_10:
 ld.global.b8 %rs2, [%rd11];
 setp.eq.b16 %p7, %rs2, %rs3;
 @%p7 bra $L__BB2_12;
 st.global.b32 [%rd4], %r1;
 bra.uni $L__BB2_12;
$L__BB2_5:
 ld.param.b64 %rd5, [%rd1+64];
 setp.ge.u64 %p9, %rd27, %rd5;
 @%p9 bra $L__BB2_19;
 ld.param.b8 %rs4, [%rd1+48];
 and.b16 %rs5, %rs4, 1;
 setp.ne.b16 %p1, %rs5, 0;
 ld.param.b64 %rd6, [%rd1+32];
 shl.b64 %rd7, %rd6, 1;
 ld.param.b64 %rd8, [%rd1+56];
 ld.param.b64 %rd21, [%rd1+24];
 cvta.to.global.u64 %rd9, %rd21;
 ld.param.b32 %r2, [%rd1+16];
 sub.s64 %rd10, %rd25, %rd7;
 not.pred %p11, %p1;
 bra.uni $L__BB2_7;
$L__BB2_15:
 st.global.b32 [%rd13], %r2;
$L__BB2_18:
 add.s64 %rd27, %rd27, %rd2;
 setp.lt.u64 %p16, %rd27, %rd5;
 @%p16 bra $L__BB2_7;
 bra.uni $L__BB2_19;
$L__BB2_7:
 .pragma "nounroll";
 setp.lt.u64 %p10, %rd27, %rd6;
 or.pred %p12, %p11, %p10;
 mov.b64 %rd28, %rd27;
 @%p12 bra $L__BB2_14;
 setp.ge.u64 %p13, %rd27, %rd7;
 @%p13 bra $L__BB2_13;
 add.s64 %rd28, %rd10, %rd27;
 bra.uni $L__BB2_14;
$L__BB2_13:
 sub.s64 %rd12, %rd27, %rd7;
 mad.lo.s64 %rd28, %rd12, %rd6, %rd8;
$L__BB2_14:
 mov.b64 %rd22, 0;
 cvta.to.global.u64 %rd23, %rd22;
 setp.ne.b64 %p14, %rd9, %rd23;
 shl.b64 %rd24, %rd28, 2;
 add.s64 %rd13, %rd3, %rd24;
 @%p14 bra $L__BB2_16;
 bra.uni $L__BB2_15;
$L__BB2_16:
 ld.global.b32 %r6, [%rd13];
 setp.eq.b32 %p15, %r6, %r2;
 @%p15 bra $L__BB2_18;
 st.global.b32 [%rd9], %r2;
 bra.uni $L__BB2_18;
$L__BB2_19:
 ret;
}
)ptx"
