// Generated from src/devices/cuda/kernels.cu by tools/dev/ptx.sh. Do not edit.
R"ptx(
.version 4.2
.target sm_52
.address_size 64
.visible .entry cistern_fill_few(
 .param .align 16 .b8 cistern_fill_few_param_0[128]
)
{
 .reg .pred %p<35>;
 .reg .b32 %r<63>;
 .reg .b64 %rd<84>;
 mov.u32 %r2, %ctaid.x;
 mov.u32 %r3, %ntid.x;
 mul.wide.u32 %rd26, %r2, %r3;
 mov.u32 %r4, %tid.x;
 cvt.u64.u32 %rd27, %r4;
 add.s64 %rd2, %rd26, %rd27;
 ld.param.b64 %rd3, [cistern_fill_few_param_0+112];
 setp.ge.u64 %p1, %rd2, %rd3;
 @%p1 bra $L__BB0_22;
 mov.b64 %rd1, cistern_fill_few_param_0;
 ld.param.v2.b64 {%rd28, %rd4}, [%rd1+80];
 ld.param.b64 %rd5, [%rd1+96];
 sub.s64 %rd6, %rd4, %rd5;
 shr.u64 %rd7, %rd6, 4;
 ld.param.b32 %r1, [%rd1+64];
 cvta.to.global.u64 %rd10, %rd28;
 setp.ge.u64 %p5, %rd2, %rd7;
 @%p5 bra $L__BB0_4;
 cvt.u32.u64 %r5, %rd2;
 rem.u32 %r6, %r5, %r1;
 setp.eq.b32 %p2, %r6, 0;
 selp.b64 %rd29, 0, 16, %p2;
 setp.eq.b32 %p3, %r6, 2;
 selp.b64 %rd30, 32, 48, %p3;
 setp.lt.u32 %p4, %r6, 2;
 selp.b64 %rd31, %rd29, %rd30, %p4;
 add.s64 %rd32, %rd1, %rd31;
 ld.param.v2.b64 {%rd8, %rd9}, [%rd32];
 shl.b64 %rd33, %rd2, 4;
 add.s64 %rd34, %rd5, %rd33;
 add.s64 %rd65, %rd10, %rd34;
 shl.b64 %rd12, %rd3, 4;
 mov.b64 %rd66, %rd2;
$L__BB0_3:
 .pragma "nounroll";
 st.global.v2.b64 [%rd65], {%rd8, %rd9};
 add.s64 %rd66, %rd66, %rd3;
 add.s64 %rd65, %rd65, %rd12;
 setp.lt.u64 %p6, %rd66, %rd7;
 @%p6 bra $L__BB0_3;
$L__BB0_4:
 setp.eq.b64 %p7, %rd2, 0;
 @%p7 bra $L__BB0_5;
 bra.uni $L__BB0_22;
$L__BB0_5:
 and.b64 %rd13, %rd6, -16;
 add.s64 %rd14, %rd13, %rd5;
 sub.s64 %rd73, 16, %rd5;
 setp.gt.u64 %p8, %rd73, 15;
 @%p8 bra $L__BB0_12;
 ld.param.b32 %r7, [%rd1+104];
 add.s32 %r8, %r7, -1;
 rem.u32 %r9, %r8, %r1;
 setp.lt.u32 %p9, %r9, 2;
 setp.eq.b32 %p10, %r9, 0;
 selp.b64 %rd35, 0, 16, %p10;
 setp.eq.b32 %p11, %r9, 2;
 selp.b64 %rd36, 32, 48, %p11;
 selp.b64 %rd37, %rd35, %rd36, %p9;
 add.s64 %rd38, %rd1, %rd37;
 ld.param.v2.b64 {%rd15, %rd16}, [%rd38];
 setp.lt.u64 %p12, %rd5, 4;
 mov.b64 %rd74, %rd10;
 @%p12 bra $L__BB0_10;
 and.b64 %rd17, %rd5, -4;
 add.s64 %rd18, %rd73, %rd17;
 add.s64 %rd74, %rd10, %rd17;
 add.s64 %rd71, %rd73, 3;
 add.s64 %rd70, %rd73, 2;
 add.s64 %rd69, %rd73, 1;
 mov.b64 %rd67, %rd17;
 mov.b64 %rd68, %rd10;
$L__BB0_8:
 .pragma "nounroll";
 setp.lt.u64 %p13, %rd71, 8;
 setp.lt.u64 %p14, %rd70, 8;
 setp.lt.u64 %p15, %rd69, 8;
 setp.lt.u64 %p16, %rd73, 8;
 selp.b64 %rd39, %rd15, %rd16, %p16;
 selp.b64 %rd40, %rd15, %rd16, %p15;
 selp.b64 %rd41, %rd15, %rd16, %p14;
 selp.b64 %rd42, %rd15, %rd16, %p13;
 cvt.u32.u64 %r10, %rd73;
 shl.b32 %r11, %r10, 3;
 and.b32 %r12, %r11, 56;
 cvt.u32.u64 %r13, %rd69;
 shl.b32 %r14, %r13, 3;
 and.b32 %r15, %r14, 56;
 cvt.u32.u64 %r16, %rd70;
 shl.b32 %r17, %r16, 3;
 and.b32 %r18, %r17, 56;
 cvt.u32.u64 %r19, %rd71;
 shl.b32 %r20, %r19, 3;
 and.b32 %r21, %r20, 56;
 shr.u64 %rd43, %rd42, %r21;
 shr.u64 %rd44, %rd41, %r18;
 shr.u64 %rd45, %rd40, %r15;
 shr.u64 %rd46, %rd39, %r12;
 cvt.u32.u64 %r22, %rd46;
 cvt.u32.u64 %r23, %rd45;
 prmt.b32 %r24, %r22, %r23, 0x3340U;
 cvt.u32.u64 %r25, %rd44;
 cvt.u32.u64 %r26, %rd43;
 prmt.b32 %r27, %r25, %r26, 0x3340U;
 prmt.b32 %r28, %r24, %r27, 0x5410U;
 st.global.b8 [%rd68], %r28;
 shr.u32 %r29, %r28, 24;
 st.global.b8 [%rd68+3], %r29;
 shr.u32 %r30, %r28, 16;
 st.global.b8 [%rd68+2], %r30;
 shr.u32 %r31, %r28, 8;
 st.global.b8 [%rd68+1], %r31;
 add.s64 %rd73, %rd73, 4;
 add.s64 %rd69, %rd69, 4;
 add.s64 %rd70, %rd70, 4;
 add.s64 %rd71, %rd71, 4;
 add.s64 %rd68, %rd68, 4;
 add.s64 %rd67, %rd67, -4;
 setp.ne.b64 %p17, %rd67, 0;
 @%p17 bra $L__BB0_8;
 setp.eq.b64 %p18, %rd5, %rd17;
 mov.b64 %rd73, %rd18;
 @%p18 bra $L__BB0_12;
$L__BB0_10:
 shl.b64 %rd72, %rd73, 3;
$L__BB0_11:
 .pragma "nounroll";
 setp.lt.u64 %p19, %rd73, 8;
 selp.b64 %rd47, %rd15, %rd16, %p19;
 cvt.u32.u64 %r32, %rd72;
 and.b32 %r33, %r32, 56;
 shr.u64 %rd48, %rd47, %r33;
 add.s64 %rd19, %rd74, 1;
 st.global.b8 [%rd74], %rd48;
 add.s64 %rd73, %rd73, 1;
 add.s64 %rd72, %rd72, 8;
 setp.ne.b64 %p20, %rd73, 16;
 mov.b64 %rd74, %rd19;
 @%p20 bra $L__BB0_11;
$L__BB0_12:
 setp.eq.b64 %p21, %rd4, %rd14;
 @%p21 bra $L__BB0_22;
 add.s64 %rd11, %rd10, %rd5;
 sub.s64 %rd20, %rd4, %rd14;
 ld.param.b64 %rd21, [%rd1+104];
 or.b64 %rd49, %rd7, %rd21;
 and.b64 %rd50, %rd49, -4294967296;
 setp.ne.b64 %p22, %rd50, 0;
 @%p22 bra $L__BB0_15;
 bra.uni $L__BB0_14;
$L__BB0_15:
 rem.u64 %rd75, %rd7, %rd21;
 bra.uni $L__BB0_16;
$L__BB0_14:
 cvt.u32.u64 %r34, %rd21;
 cvt.u32.u64 %r35, %rd7;
 rem.u32 %r36, %r35, %r34;
 cvt.u64.u32 %rd75, %r36;
$L__BB0_16:
 cvt.u32.u64 %r37, %rd75;
 rem.u32 %r38, %r37, %r1;
 setp.lt.u32 %p23, %r38, 2;
 setp.eq.b32 %p24, %r38, 0;
 selp.b64 %rd51, 0, 16, %p24;
 setp.eq.b32 %p25, %r38, 2;
 selp.b64 %rd52, 32, 48, %p25;
 selp.b64 %rd53, %rd51, %rd52, %p23;
 add.s64 %rd54, %rd1, %rd53;
 ld.param.v2.b64 {%rd22, %rd23}, [%rd54];
 add.s64 %rd83, %rd11, %rd13;
 setp.lt.u64 %p26, %rd20, 4;
 mov.b64 %rd82, 0;
 @%p26 bra $L__BB0_20;
 and.b64 %rd82, %rd20, -4;
 add.s64 %rd24, %rd83, %rd82;
 mov.b64 %rd80, 3;
 mov.b64 %rd79, 2;
 mov.b64 %rd78, 1;
 mov.b64 %rd77, 0;
 mov.b64 %rd76, %rd82;
$L__BB0_18:
 .pragma "nounroll";
 setp.lt.u64 %p27, %rd80, 8;
 setp.lt.u64 %p28, %rd79, 8;
 setp.lt.u64 %p29, %rd78, 8;
 setp.lt.u64 %p30, %rd77, 8;
 selp.b64 %rd55, %rd22, %rd23, %p30;
 selp.b64 %rd56, %rd22, %rd23, %p29;
 selp.b64 %rd57, %rd22, %rd23, %p28;
 selp.b64 %rd58, %rd22, %rd23, %p27;
 cvt.u32.u64 %r39, %rd77;
 shl.b32 %r40, %r39, 3;
 and.b32 %r41, %r40, 56;
 cvt.u32.u64 %r42, %rd78;
 shl.b32 %r43, %r42, 3;
 and.b32 %r44, %r43, 56;
 cvt.u32.u64 %r45, %rd79;
 shl.b32 %r46, %r45, 3;
 and.b32 %r47, %r46, 56;
 cvt.u32.u64 %r48, %rd80;
 shl.b32 %r49, %r48, 3;
 and.b32 %r50, %r49, 56;
 shr.u64 %rd59, %rd58, %r50;
 shr.u64 %rd60, %rd57, %r47;
 shr.u64 %rd61, %rd56, %r44;
 shr.u64 %rd62, %rd55, %r41;
 cvt.u32.u64 %r51, %rd62;
 cvt.u32.u64 %r52, %rd61;
 prmt.b32 %r53, %r51, %r52, 0x3340U;
 cvt.u32.u64 %r54, %rd60;
 cvt.u32.u64 %r55, %rd59;
 prmt.b32 %r56, %r54, %r55, 0x3340U;
 prmt.b32 %r57, %r53, %r56, 0x5410U;
 st.global.b8 [%rd83], %r57;
 shr.u32 %r58, %r57, 24;
 st.global.b8 [%rd83+3], %r58;
 shr.u32 %r59, %r57, 16;
 st.global.b8 [%rd83+2], %r59;
 shr.u32 %r60, %r57, 8;
 st.global.b8 [%rd83+1], %r60;
 add.s64 %rd77, %rd77, 4;
 add.s64 %rd78, %rd78, 4;
 add.s64 %rd79, %rd79, 4;
 add.s64 %rd80, %rd80, 4;
 add.s64 %rd83, %rd83, 4;
 add.s64 %rd76, %rd76, -4;
 setp.ne.b64 %p31, %rd76, 0;
 @%p31 bra $L__BB0_18;
 setp.eq.b64 %p32, %rd20, %rd82;
 mov.b64 %rd83, %rd24;
 @%p32 bra $L__BB0_22;
$L__BB0_20:
 shl.b64 %rd81, %rd82, 3;
$L__BB0_21:
 .pragma "nounroll";
 setp.lt.u64 %p33, %rd82, 8;
 selp.b64 %rd63, %rd22, %rd23, %p33;
 cvt.u32.u64 %r61, %rd81;
 and.b32 %r62, %r61, 56;
 shr.u64 %rd64, %rd63, %r62;
 add.s64 %rd25, %rd83, 1;
 st.global.b8 [%rd83], %rd64;
 add.s64 %rd82, %rd82, 1;
 add.s64 %rd81, %rd81, 8;
 setp.ne.b64 %p34, %rd20, %rd82;
 mov.b64 %rd83, %rd25;
 @%p34 bra $L__BB0_21;
$L__BB0_22:
 ret;
}
.visible .entry cistern_fill_any(
 .param .align 8 .b8 cistern_fill_any_param_0[120]
)
{
 .reg .pred %p<41>;
 .reg .b32 %r<82>;
 .reg .b64 %rd<118>;
 mov.u32 %r1, %ctaid.x;
 mov.u32 %r2, %ntid.x;
 mul.wide.u32 %rd26, %r1, %r2;
 mov.u32 %r3, %tid.x;
 cvt.u64.u32 %rd27, %r3;
 add.s64 %rd2, %rd26, %rd27;
 ld.param.b64 %rd3, [cistern_fill_any_param_0+112];
 setp.ge.u64 %p1, %rd2, %rd3;
 @%p1 bra $L__BB1_43;
 mov.b64 %rd1, cistern_fill_any_param_0;
 ld.param.b64 %rd6, [%rd1+72];
 shl.b64 %rd7, %rd2, 4;
 add.s64 %rd8, %rd6, %rd7;
 ld.param.b64 %rd9, [%rd1+64];
 or.b64 %rd28, %rd8, %rd9;
 and.b64 %rd29, %rd28, -4294967296;
 setp.ne.b64 %p2, %rd29, 0;
 @%p2 bra $L__BB1_3;
 bra.uni $L__BB1_2;
$L__BB1_3:
 rem.u64 %rd86, %rd8, %rd9;
 bra.uni $L__BB1_4;
$L__BB1_2:
 cvt.u32.u64 %r4, %rd9;
 cvt.u32.u64 %r5, %rd8;
 rem.u32 %r6, %r5, %r4;
 cvt.u64.u32 %rd86, %r6;
$L__BB1_4:
 ld.param.b64 %rd4, [%rd1+88];
 ld.param.b64 %rd5, [%rd1+96];
 mov.b64 %rd87, 0;
 mov.b64 %rd85, %rd87;
$L__BB1_5:
 .pragma "nounroll";
 add.s64 %rd30, %rd1, %rd86;
 ld.param.b8 %rd31, [%rd30];
 cvt.u32.u64 %r7, %rd85;
 shl.b64 %rd32, %rd31, %r7;
 or.b64 %rd87, %rd32, %rd87;
 add.s64 %rd33, %rd86, 1;
 setp.eq.b64 %p3, %rd33, %rd9;
 selp.b64 %rd86, 0, %rd33, %p3;
 add.s64 %rd85, %rd85, 8;
 cvt.u32.u64 %r8, %rd85;
 add.s32 %r9, %r8, -8;
 setp.lt.u32 %p4, %r9, 56;
 @%p4 bra $L__BB1_5;
 mov.b64 %rd89, 0;
 mov.b64 %rd88, %rd89;
$L__BB1_7:
 .pragma "nounroll";
 add.s64 %rd34, %rd1, %rd86;
 ld.param.b8 %rd35, [%rd34];
 cvt.u32.u64 %r10, %rd88;
 shl.b64 %rd36, %rd35, %r10;
 or.b64 %rd89, %rd36, %rd89;
 add.s64 %rd37, %rd86, 1;
 setp.eq.b64 %p5, %rd37, %rd9;
 selp.b64 %rd86, 0, %rd37, %p5;
 add.s64 %rd88, %rd88, 8;
 cvt.u32.u64 %r11, %rd88;
 add.s32 %r12, %r11, -8;
 setp.lt.u32 %p6, %r12, 56;
 @%p6 bra $L__BB1_7;
 sub.s64 %rd10, %rd4, %rd5;
 shr.u64 %rd11, %rd10, 4;
 ld.param.b64 %rd38, [%rd1+80];
 cvta.to.global.u64 %rd103, %rd38;
 setp.ge.u64 %p7, %rd2, %rd11;
 @%p7 bra $L__BB1_11;
 add.s64 %rd39, %rd5, %rd7;
 add.s64 %rd90, %rd103, %rd39;
 shl.b64 %rd13, %rd3, 4;
 mov.b64 %rd91, %rd2;
$L__BB1_10:
 .pragma "nounroll";
 st.global.v2.b64 [%rd90], {%rd87, %rd89};
 add.s64 %rd91, %rd91, %rd3;
 add.s64 %rd90, %rd90, %rd13;
 setp.lt.u64 %p8, %rd91, %rd11;
 @%p8 bra $L__BB1_10;
$L__BB1_11:
 setp.eq.b64 %p9, %rd2, 0;
 @%p9 bra $L__BB1_12;
 bra.uni $L__BB1_43;
$L__BB1_12:
 ld.param.b64 %rd14, [%rd1+104];
 shl.b64 %rd40, %rd14, 4;
 add.s64 %rd41, %rd6, %rd40;
 add.s64 %rd15, %rd41, -16;
 or.b64 %rd42, %rd15, %rd9;
 and.b64 %rd43, %rd42, -4294967296;
 setp.ne.b64 %p10, %rd43, 0;
 @%p10 bra $L__BB1_14;
 bra.uni $L__BB1_13;
$L__BB1_14:
 rem.u64 %rd93, %rd15, %rd9;
 bra.uni $L__BB1_15;
$L__BB1_13:
 cvt.u32.u64 %r13, %rd9;
 cvt.u32.u64 %r14, %rd15;
 rem.u32 %r15, %r14, %r13;
 cvt.u64.u32 %rd93, %r15;
$L__BB1_15:
 add.s64 %rd12, %rd103, %rd5;
 mov.b64 %rd92, 0;
 mov.b64 %rd94, %rd92;
$L__BB1_16:
 .pragma "nounroll";
 add.s64 %rd44, %rd1, %rd93;
 ld.param.b8 %rd45, [%rd44];
 cvt.u32.u64 %r16, %rd92;
 shl.b64 %rd46, %rd45, %r16;
 or.b64 %rd94, %rd46, %rd94;
 add.s64 %rd47, %rd93, 1;
 setp.eq.b64 %p11, %rd47, %rd9;
 selp.b64 %rd93, 0, %rd47, %p11;
 add.s64 %rd92, %rd92, 8;
 cvt.u32.u64 %r17, %rd92;
 add.s32 %r18, %r17, -8;
 setp.lt.u32 %p12, %r18, 56;
 @%p12 bra $L__BB1_16;
 mov.b64 %rd95, 0;
 mov.b64 %rd96, %rd95;
$L__BB1_18:
 .pragma "nounroll";
 add.s64 %rd48, %rd1, %rd93;
 ld.param.b8 %rd49, [%rd48];
 cvt.u32.u64 %r19, %rd95;
 shl.b64 %rd50, %rd49, %r19;
 or.b64 %rd96, %rd50, %rd96;
 add.s64 %rd51, %rd93, 1;
 setp.eq.b64 %p13, %rd51, %rd9;
 selp.b64 %rd93, 0, %rd51, %p13;
 add.s64 %rd95, %rd95, 8;
 cvt.u32.u64 %r20, %rd95;
 add.s32 %r21, %r20, -8;
 setp.lt.u32 %p14, %r21, 56;
 @%p14 bra $L__BB1_18;
 sub.s64 %rd102, 16, %rd5;
 setp.gt.u64 %p15, %rd102, 15;
 @%p15 bra $L__BB1_26;
 setp.lt.u64 %p16, %rd5, 4;
 @%p16 bra $L__BB1_24;
 and.b64 %rd18, %rd5, -4;
 add.s64 %rd19, %rd102, %rd18;
 add.s64 %rd20, %rd103, %rd18;
 add.s64 %rd100, %rd102, 3;
 add.s64 %rd99, %rd102, 2;
 add.s64 %rd98, %rd102, 1;
 mov.b64 %rd97, %rd18;
$L__BB1_22:
 .pragma "nounroll";
 setp.lt.u64 %p17, %rd100, 8;
 setp.lt.u64 %p18, %rd99, 8;
 setp.lt.u64 %p19, %rd98, 8;
 setp.lt.u64 %p20, %rd102, 8;
 selp.b64 %rd52, %rd94, %rd96, %p20;
 selp.b64 %rd53, %rd94, %rd96, %p19;
 selp.b64 %rd54, %rd94, %rd96, %p18;
 selp.b64 %rd55, %rd94, %rd96, %p17;
 cvt.u32.u64 %r22, %rd102;
 shl.b32 %r23, %r22, 3;
 and.b32 %r24, %r23, 56;
 cvt.u32.u64 %r25, %rd98;
 shl.b32 %r26, %r25, 3;
 and.b32 %r27, %r26, 56;
 cvt.u32.u64 %r28, %rd99;
 shl.b32 %r29, %r28, 3;
 and.b32 %r30, %r29, 56;
 cvt.u32.u64 %r31, %rd100;
 shl.b32 %r32, %r31, 3;
 and.b32 %r33, %r32, 56;
 shr.u64 %rd56, %rd55, %r33;
 shr.u64 %rd57, %rd54, %r30;
 shr.u64 %rd58, %rd53, %r27;
 shr.u64 %rd59, %rd52, %r24;
 cvt.u32.u64 %r34, %rd59;
 cvt.u32.u64 %r35, %rd58;
 prmt.b32 %r36, %r34, %r35, 0x3340U;
 cvt.u32.u64 %r37, %rd57;
 cvt.u32.u64 %r38, %rd56;
 prmt.b32 %r39, %r37, %r38, 0x3340U;
 prmt.b32 %r40, %r36, %r39, 0x5410U;
 st.global.b8 [%rd103], %r40;
 shr.u32 %r41, %r40, 24;
 st.global.b8 [%rd103+3], %r41;
 shr.u32 %r42, %r40, 16;
 st.global.b8 [%rd103+2], %r42;
 shr.u32 %r43, %r40, 8;
 st.global.b8 [%rd103+1], %r43;
 add.s64 %rd102, %rd102, 4;
 add.s64 %rd98, %rd98, 4;
 add.s64 %rd99, %rd99, 4;
 add.s64 %rd100, %rd100, 4;
 add.s64 %rd103, %rd103, 4;
 add.s64 %rd97, %rd97, -4;
 setp.ne.b64 %p21, %rd97, 0;
 @%p21 bra $L__BB1_22;
 setp.eq.b64 %p22, %rd5, %rd18;
 mov.b64 %rd102, %rd19;
 mov.b64 %rd103, %rd20;
 @%p22 bra $L__BB1_26;
$L__BB1_24:
 shl.b64 %rd101, %rd102, 3;
$L__BB1_25:
 .pragma "nounroll";
 setp.lt.u64 %p23, %rd102, 8;
 selp.b64 %rd60, %rd94, %rd96, %p23;
 cvt.u32.u64 %r44, %rd101;
 and.b32 %r45, %r44, 56;
 shr.u64 %rd61, %rd60, %r45;
 add.s64 %rd21, %rd103, 1;
 st.global.b8 [%rd103], %rd61;
 add.s64 %rd102, %rd102, 1;
 add.s64 %rd101, %rd101, 8;
 setp.ne.b64 %p24, %rd102, 16;
 mov.b64 %rd103, %rd21;
 @%p24 bra $L__BB1_25;
$L__BB1_26:
 or.b64 %rd62, %rd11, %rd14;
 and.b64 %rd63, %rd62, -4294967296;
 setp.ne.b64 %p25, %rd63, 0;
 @%p25 bra $L__BB1_28;
 bra.uni $L__BB1_27;
$L__BB1_28:
 rem.u64 %rd104, %rd11, %rd14;
 bra.uni $L__BB1_29;
$L__BB1_27:
 cvt.u32.u64 %r46, %rd14;
 cvt.u32.u64 %r47, %rd11;
 rem.u32 %r48, %r47, %r46;
 cvt.u64.u32 %rd104, %r48;
$L__BB1_29:
 and.b64 %rd16, %rd10, -16;
 shl.b64 %rd64, %rd104, 4;
 add.s64 %rd22, %rd64, %rd6;
 or.b64 %rd65, %rd22, %rd9;
 and.b64 %rd66, %rd65, -4294967296;
 setp.ne.b64 %p26, %rd66, 0;
 @%p26 bra $L__BB1_31;
 bra.uni $L__BB1_30;
$L__BB1_31:
 rem.u64 %rd106, %rd22, %rd9;
 bra.uni $L__BB1_32;
$L__BB1_30:
 cvt.u32.u64 %r49, %rd9;
 cvt.u32.u64 %r50, %rd22;
 rem.u32 %r51, %r50, %r49;
 cvt.u64.u32 %rd106, %r51;
$L__BB1_32:
 add.s64 %rd17, %rd16, %rd5;
 mov.b64 %rd105, 0;
 mov.b64 %rd107, %rd105;
$L__BB1_33:
 .pragma "nounroll";
 add.s64 %rd67, %rd1, %rd106;
 ld.param.b8 %rd68, [%rd67];
 cvt.u32.u64 %r52, %rd105;
 shl.b64 %rd69, %rd68, %r52;
 or.b64 %rd107, %rd69, %rd107;
 add.s64 %rd70, %rd106, 1;
 setp.eq.b64 %p27, %rd70, %rd9;
 selp.b64 %rd106, 0, %rd70, %p27;
 add.s64 %rd105, %rd105, 8;
 cvt.u32.u64 %r53, %rd105;
 add.s32 %r54, %r53, -8;
 setp.lt.u32 %p28, %r54, 56;
 @%p28 bra $L__BB1_33;
 mov.b64 %rd108, 0;
 mov.b64 %rd109, %rd108;
$L__BB1_35:
 .pragma "nounroll";
 add.s64 %rd71, %rd1, %rd106;
 ld.param.b8 %rd72, [%rd71];
 cvt.u32.u64 %r55, %rd108;
 shl.b64 %rd73, %rd72, %r55;
 or.b64 %rd109, %rd73, %rd109;
 add.s64 %rd74, %rd106, 1;
 setp.eq.b64 %p29, %rd74, %rd9;
 selp.b64 %rd106, 0, %rd74, %p29;
 add.s64 %rd108, %rd108, 8;
 cvt.u32.u64 %r56, %rd108;
 add.s32 %r57, %r56, -8;
 setp.lt.u32 %p30, %r57, 56;
 @%p30 bra $L__BB1_35;
 setp.eq.b64 %p31, %rd4, %rd17;
 @%p31 bra $L__BB1_43;
 sub.s64 %rd23, %rd4, %rd17;
 add.s64 %rd117, %rd12, %rd16;
 setp.lt.u64 %p32, %rd23, 4;
 mov.b64 %rd116, 0;
 @%p32 bra $L__BB1_41;
 and.b64 %rd116, %rd23, -4;
 add.s64 %rd24, %rd117, %rd116;
 mov.b64 %rd114, 3;
 mov.b64 %rd113, 2;
 mov.b64 %rd112, 1;
 mov.b64 %rd111, 0;
 mov.b64 %rd110, %rd116;
$L__BB1_39:
 .pragma "nounroll";
 setp.lt.u64 %p33, %rd114, 8;
 setp.lt.u64 %p34, %rd113, 8;
 setp.lt.u64 %p35, %rd112, 8;
 setp.lt.u64 %p36, %rd111, 8;
 selp.b64 %rd75, %rd107, %rd109, %p36;
 selp.b64 %rd76, %rd107, %rd109, %p35;
 selp.b64 %rd77, %rd107, %rd109, %p34;
 selp.b64 %rd78, %rd107, %rd109, %p33;
 cvt.u32.u64 %r58, %rd111;
 shl.b32 %r59, %r58, 3;
 and.b32 %r60, %r59, 56;
 cvt.u32.u64 %r61, %rd112;
 shl.b32 %r62, %r61, 3;
 and.b32 %r63, %r62, 56;
 cvt.u32.u64 %r64, %rd113;
 shl.b32 %r65, %r64, 3;
 and.b32 %r66, %r65, 56;
 cvt.u32.u64 %r67, %rd114;
 shl.b32 %r68, %r67, 3;
 and.b32 %r69, %r68, 56;
 shr.u64 %rd79, %rd78, %r69;
 shr.u64 %rd80, %rd77, %r66;
 shr.u64 %rd81, %rd76, %r63;
 shr.u64 %rd82, %rd75, %r60;
 cvt.u32.u64 %r70, %rd82;
 cvt.u32.u64 %r71, %rd81;
 prmt.b32 %r72, %r70, %r71, 0x3340U;
 cvt.u32.u64 %r73, %rd80;
 cvt.u32.u64 %r74, %rd79;
 prmt.b32 %r75, %r73, %r74, 0x3340U;
 prmt.b32 %r76, %r72, %r75, 0x5410U;
 st.global.b8 [%rd117], %r76;
 shr.u32 %r77, %r76, 24;
 st.global.b8 [%rd117+3], %r77;
 shr.u32 %r78, %r76, 16;
 st.global.b8 [%rd117+2], %r78;
 shr.u32 %r79, %r76, 8;
 st.global.b8 [%rd117+1], %r79;
 add.s64 %rd111, %rd111, 4;
 add.s64 %rd112, %rd112, 4;
 add.s64 %rd113, %rd113, 4;
 add.s64 %rd114, %rd114, 4;
 add.s64 %rd117, %rd117, 4;
 add.s64 %rd110, %rd110, -4;
 setp.ne.b64 %p37, %rd110, 0;
 @%p37 bra $L__BB1_39;
 setp.eq.b64 %p38, %rd23, %rd116;
 mov.b64 %rd117, %rd24;
 @%p38 bra $L__BB1_43;
$L__BB1_41:
 shl.b64 %rd115, %rd116, 3;
$L__BB1_42:
 .pragma "nounroll";
 setp.lt.u64 %p39, %rd116, 8;
 selp.b64 %rd83, %rd107, %rd109, %p39;
 cvt.u32.u64 %r80, %rd115;
 and.b32 %r81, %r80, 56;
 shr.u64 %rd84, %rd83, %r81;
 add.s64 %rd25, %rd117, 1;
 st.global.b8 [%rd117], %rd84;
 add.s64 %rd116, %rd116, 1;
 add.s64 %rd115, %rd115, 8;
 setp.ne.b64 %p40, %rd23, %rd116;
 mov.b64 %rd117, %rd25;
 @%p40 bra $L__BB1_42;
$L__BB1_43:
 ret;
}
.visible .entry cistern_copy_range(
 .param .align 8 .b8 cistern_copy_range_param_0[32]
)
{
 .reg .pred %p<13>;
 .reg .b16 %rs<3>;
 .reg .b32 %r<8>;
 .reg .b64 %rd<40>;
 mov.u32 %r1, %ctaid.x;
 mov.u32 %r2, %ntid.x;
 mul.wide.u32 %rd11, %r1, %r2;
 mov.u32 %r3, %tid.x;
 cvt.u64.u32 %rd12, %r3;
 add.s64 %rd2, %rd11, %rd12;
 ld.param.b64 %rd3, [cistern_copy_range_param_0+24];
 setp.ge.u64 %p1, %rd2, %rd3;
 @%p1 bra $L__BB2_18;
 mov.b64 %rd1, cistern_copy_range_param_0;
 ld.param.b64 %rd13, [%rd1];
 cvta.to.global.u64 %rd4, %rd13;
 ld.param.b64 %rd14, [%rd1+8];
 cvta.to.global.u64 %rd5, %rd14;
 ld.param.b64 %rd6, [%rd1+16];
 or.b64 %rd7, %rd14, %rd13;
 and.b64 %rd15, %rd7, 15;
 setp.eq.b64 %p2, %rd15, 0;
 mov.b64 %rd33, 16;
 @%p2 bra $L__BB2_3;
 and.b64 %rd16, %rd7, 7;
 setp.eq.b64 %p3, %rd16, 0;
 and.b64 %rd17, %rd7, 3;
 setp.eq.b64 %p4, %rd17, 0;
 selp.b64 %rd18, 4, 1, %p4;
 selp.b64 %rd33, 8, %rd18, %p3;
$L__BB2_3:
 and.b64 %rd19, %rd6, -4294967296;
 setp.ne.b64 %p5, %rd19, 0;
 @%p5 bra $L__BB2_5;
 bra.uni $L__BB2_4;
$L__BB2_5:
 div.u64 %rd34, %rd6, %rd33;
 bra.uni $L__BB2_6;
$L__BB2_4:
 cvt.u32.u64 %r4, %rd33;
 cvt.u32.u64 %r5, %rd6;
 div.u32 %r6, %r5, %r4;
 cvt.u64.u32 %rd34, %r6;
$L__BB2_6:
 setp.ge.u64 %p6, %rd2, %rd34;
 @%p6 bra $L__BB2_16;
 shl.b64 %rd37, %rd2, 4;
 shl.b64 %rd8, %rd3, 4;
 shl.b64 %rd36, %rd2, 3;
 shl.b64 %rd9, %rd3, 3;
 shl.b64 %rd35, %rd2, 2;
 shl.b64 %rd10, %rd3, 2;
 setp.eq.b64 %p7, %rd33, 4;
 setp.eq.b64 %p8, %rd33, 8;
 setp.ne.b64 %p9, %rd33, 16;
 mov.b64 %rd38, %rd2;
 bra.uni $L__BB2_8;
$L__BB2_12:
 add.s64 %rd22, %rd5, %rd36;
 ld.global.b64 %rd23, [%rd22];
 add.s64 %rd24, %rd4, %rd36;
 st.global.b64 [%rd24], %rd23;
$L__BB2_15:
 add.s64 %rd38, %rd38, %rd3;
 add.s64 %rd37, %rd37, %rd8;
 add.s64 %rd36, %rd36, %rd9;
 add.s64 %rd35, %rd35, %rd10;
 setp.lt.u64 %p10, %rd38, %rd34;
 @%p10 bra $L__BB2_8;
 bra.uni $L__BB2_16;
$L__BB2_8:
 .pragma "nounroll";
 @%p7 bra $L__BB2_13;
 @%p8 bra $L__BB2_12;
 @%p9 bra $L__BB2_14;
 add.s64 %rd25, %rd5, %rd37;
 ld.global.v2.b64 {%rd26, %rd27}, [%rd25];
 add.s64 %rd28, %rd4, %rd37;
 st.global.v2.b64 [%rd28], {%rd26, %rd27};
 bra.uni $L__BB2_15;
$L__BB2_13:
 add.s64 %rd20, %rd5, %rd35;
 ld.global.b32 %r7, [%rd20];
 add.s64 %rd21, %rd4, %rd35;
 st.global.b32 [%rd21], %r7;
 bra.uni $L__BB2_15;
$L__BB2_14:
 add.s64 %rd29, %rd5, %rd38;
 ld.global.b8 %rs1, [%rd29];
 add.s64 %rd30, %rd4, %rd38;
 st.global.b8 [%rd30], %rs1;
 bra.uni $L__BB2_15;
$L__BB2_16:
 mad.lo.s64 %rd39, %rd34, %rd33, %rd2;
 setp.ge.u64 %p11, %rd39, %rd6;
 @%p11 bra $L__BB2_18;
$L__BB2_17:
 .pragma "nounroll";
 add.s64 %rd31, %rd5, %rd39;
 ld.global.b8 %rs2, [%rd31];
 add.s64 %rd32, %rd4, %rd39;
 st.global.b8 [%rd32], %rs2;
 add.s64 %rd39, %rd39, %rd3;
 setp.lt.u64 %p12, %rd39, %rd6;
 @%p12 bra $L__BB2_17;
$L__BB2_18:
 ret;
}
.visible .entry cistern_copy_pieces(
 .param .align 8 .b8 cistern_copy_pieces_param_0[24]
)
{
 .reg .pred %p<14>;
 .reg .b16 %rs<3>;
 .reg .b32 %r<8>;
 .reg .b64 %rd<41>;
 mov.u32 %r1, %ctaid.x;
 mov.u32 %r2, %ntid.x;
 mul.wide.u32 %rd9, %r1, %r2;
 mov.u32 %r3, %tid.x;
 cvt.u64.u32 %rd10, %r3;
 add.s64 %rd2, %rd9, %rd10;
 ld.param.b64 %rd11, [cistern_copy_pieces_param_0+16];
 setp.ge.u64 %p1, %rd2, %rd11;
 @%p1 bra $L__BB3_19;
 mov.b64 %rd1, cistern_copy_pieces_param_0;
 shr.u64 %rd3, %rd2, 6;
 ld.param.b64 %rd12, [%rd1+8];
 setp.ge.u64 %p2, %rd3, %rd12;
 @%p2 bra $L__BB3_19;
 ld.param.b64 %rd13, [%rd1];
 cvta.to.global.u64 %rd14, %rd13;
 mad.lo.s64 %rd15, %rd3, 24, %rd14;
 ld.global.b64 %rd4, [%rd15];
 ld.global.b64 %rd5, [%rd15+8];
 ld.global.b64 %rd6, [%rd15+16];
 or.b64 %rd8, %rd5, %rd4;
 and.b64 %rd16, %rd8, 15;
 setp.eq.b64 %p3, %rd16, 0;
 mov.b64 %rd34, 16;
 @%p3 bra $L__BB3_4;
 and.b64 %rd17, %rd8, 7;
 setp.eq.b64 %p4, %rd17, 0;
 and.b64 %rd18, %rd8, 3;
 setp.eq.b64 %p5, %rd18, 0;
 selp.b64 %rd19, 4, 1, %p5;
 selp.b64 %rd34, 8, %rd19, %p4;
$L__BB3_4:
 and.b64 %rd7, %rd2, 63;
 and.b64 %rd20, %rd6, -4294967296;
 setp.ne.b64 %p6, %rd20, 0;
 @%p6 bra $L__BB3_6;
 bra.uni $L__BB3_5;
$L__BB3_6:
 div.u64 %rd35, %rd6, %rd34;
 bra.uni $L__BB3_7;
$L__BB3_5:
 cvt.u32.u64 %r4, %rd34;
 cvt.u32.u64 %r5, %rd6;
 div.u32 %r6, %r5, %r4;
 cvt.u64.u32 %rd35, %r6;
$L__BB3_7:
 setp.ge.u64 %p7, %rd7, %rd35;
 @%p7 bra $L__BB3_17;
 shl.b64 %rd38, %rd7, 4;
 shl.b64 %rd37, %rd7, 3;
 shl.b64 %rd36, %rd7, 2;
 setp.eq.b64 %p8, %rd34, 4;
 setp.eq.b64 %p9, %rd34, 8;
 setp.ne.b64 %p10, %rd34, 16;
 mov.b64 %rd39, %rd7;
 bra.uni $L__BB3_9;
$L__BB3_13:
 add.s64 %rd23, %rd5, %rd37;
 ld.b64 %rd24, [%rd23];
 add.s64 %rd25, %rd4, %rd37;
 st.b64 [%rd25], %rd24;
$L__BB3_16:
 add.s64 %rd39, %rd39, 64;
 add.s64 %rd38, %rd38, 1024;
 add.s64 %rd37, %rd37, 512;
 add.s64 %rd36, %rd36, 256;
 setp.lt.u64 %p11, %rd39, %rd35;
 @%p11 bra $L__BB3_9;
 bra.uni $L__BB3_17;
$L__BB3_9:
 .pragma "nounroll";
 @%p8 bra $L__BB3_14;
 @%p9 bra $L__BB3_13;
 @%p10 bra $L__BB3_15;
 add.s64 %rd26, %rd5, %rd38;
 ld.v2.b64 {%rd27, %rd28}, [%rd26];
 add.s64 %rd29, %rd4, %rd38;
 st.v2.b64 [%rd29], {%rd27, %rd28};
 bra.uni $L__BB3_16;
$L__BB3_14:
 add.s64 %rd21, %rd5, %rd36;
 ld.b32 %r7, [%rd21];
 add.s64 %rd22, %rd4, %rd36;
 st.b32 [%rd22], %r7;
 bra.uni $L__BB3_16;
$L__BB3_15:
 add.s64 %rd30, %rd5, %rd39;
 ld.b8 %rs1, [%rd30];
 add.s64 %rd31, %rd4, %rd39;
 st.b8 [%rd31], %rs1;
 bra.uni $L__BB3_16;
$L__BB3_17:
 mad.lo.s64 %rd40, %rd35, %rd34, %rd7;
 setp.ge.u64 %p12, %rd40, %rd6;
 @%p12 bra $L__BB3_19;
$L__BB3_18:
 .pragma "nounroll";
 add.s64 %rd32, %rd5, %rd40;
 ld.b8 %rs2, [%rd32];
 add.s64 %rd33, %rd4, %rd40;
 st.b8 [%rd33], %rs2;
 add.s64 %rd40, %rd40, 64;
 setp.lt.u64 %p13, %rd40, %rd6;
 @%p13 bra $L__BB3_18;
$L__BB3_19:
 ret;
}
.visible .entry cistern_rows_32(
 .param .align 8 .b8 cistern_rows_32_param_0[128]
)
{
 .reg .pred %p<7>;
 .reg .b16 %rs<2>;
 .reg .b32 %r<18>;
 .reg .b64 %rd<36>;
 mov.u32 %r6, %ctaid.x;
 mov.u32 %r7, %ntid.x;
 mul.wide.u32 %rd14, %r6, %r7;
 mov.u32 %r8, %tid.x;
 cvt.u64.u32 %rd15, %r8;
 add.s64 %rd2, %rd14, %rd15;
 ld.param.b64 %rd3, [cistern_rows_32_param_0+120];
 setp.ge.u64 %p1, %rd2, %rd3;
 @%p1 bra $L__BB4_11;
 mov.b64 %rd1, cistern_rows_32_param_0;
 cvt.u32.u64 %r17, %rd2;
 ld.param.b32 %r2, [%rd1+112];
 setp.le.u32 %p2, %r2, %r17;
 @%p2 bra $L__BB4_11;
 ld.param.b32 %r1, [%rd1+16];
 ld.param.v2.b32 {%r3, %r4}, [%rd1+104];
 ld.param.b64 %rd16, [%rd1];
 cvta.to.global.u64 %rd4, %rd16;
 ld.param.b64 %rd5, [%rd1+32];
 ld.param.b64 %rd6, [%rd1+40];
 ld.param.b64 %rd17, [%rd1+48];
 cvta.to.global.u64 %rd7, %rd17;
 ld.param.b64 %rd8, [%rd1+80];
 ld.param.b64 %rd9, [%rd1+88];
 ld.param.b64 %rd10, [%rd1+96];
 cvt.u32.u64 %r5, %rd3;
 setp.eq.b64 %p3, %rd10, 4;
 setp.eq.b64 %p4, %rd10, 8;
 setp.ne.b64 %p5, %rd10, 16;
 bra.uni $L__BB4_3;
$L__BB4_7:
 shl.b64 %rd25, %rd13, 3;
 add.s64 %rd26, %rd12, %rd25;
 ld.global.b64 %rd27, [%rd26];
 add.s64 %rd28, %rd11, %rd25;
 st.global.b64 [%rd28], %rd27;
$L__BB4_10:
 add.s32 %r17, %r17, %r5;
 setp.lt.u32 %p6, %r17, %r2;
 @%p6 bra $L__BB4_3;
 bra.uni $L__BB4_11;
$L__BB4_3:
 .pragma "nounroll";
 add.s32 %r9, %r4, %r17;
 div.u32 %r10, %r9, %r3;
 div.u32 %r11, %r10, %r1;
 mul.lo.s32 %r12, %r11, %r1;
 sub.s32 %r13, %r10, %r12;
 cvt.u64.u32 %rd18, %r13;
 mad.lo.s64 %rd19, %rd5, %rd18, %rd4;
 cvt.u64.u32 %rd20, %r11;
 mad.lo.s64 %rd11, %rd6, %rd20, %rd19;
 mad.lo.s64 %rd21, %rd8, %rd18, %rd7;
 mad.lo.s64 %rd12, %rd9, %rd20, %rd21;
 mul.lo.s32 %r14, %r10, %r3;
 sub.s32 %r15, %r9, %r14;
 cvt.u64.u32 %rd13, %r15;
 @%p3 bra $L__BB4_8;
 @%p4 bra $L__BB4_7;
 @%p5 bra $L__BB4_9;
 shl.b64 %rd29, %rd13, 4;
 add.s64 %rd30, %rd12, %rd29;
 ld.global.v2.b64 {%rd31, %rd32}, [%rd30];
 add.s64 %rd33, %rd11, %rd29;
 st.global.v2.b64 [%rd33], {%rd31, %rd32};
 bra.uni $L__BB4_10;
$L__BB4_8:
 shl.b64 %rd22, %rd13, 2;
 add.s64 %rd23, %rd12, %rd22;
 ld.global.b32 %r16, [%rd23];
 add.s64 %rd24, %rd11, %rd22;
 st.global.b32 [%rd24], %r16;
 bra.uni $L__BB4_10;
$L__BB4_9:
 add.s64 %rd34, %rd12, %rd13;
 ld.global.b8 %rs1, [%rd34];
 add.s64 %rd35, %rd11, %rd13;
 st.global.b8 [%rd35], %rs1;
 bra.uni $L__BB4_10;
$L__BB4_11:
 ret;
}
.visible .entry cistern_rows_64(
 .param .align 8 .b8 cistern_rows_64_param_0[136]
)
{
 .reg .pred %p<9>;
 .reg .b16 %rs<2>;
 .reg .b32 %r<11>;
 .reg .b64 %rd<48>;
 mov.u32 %r1, %ctaid.x;
 mov.u32 %r2, %ntid.x;
 mul.wide.u32 %rd18, %r1, %r2;
 mov.u32 %r3, %tid.x;
 cvt.u64.u32 %rd19, %r3;
 add.s64 %rd45, %rd18, %rd19;
 ld.param.b64 %rd2, [cistern_rows_64_param_0+128];
 setp.ge.u64 %p1, %rd45, %rd2;
 @%p1 bra $L__BB5_17;
 mov.b64 %rd1, cistern_rows_64_param_0;
 ld.param.b64 %rd4, [%rd1+120];
 setp.ge.u64 %p2, %rd45, %rd4;
 @%p2 bra $L__BB5_17;
 ld.param.b64 %rd3, [%rd1+16];
 ld.param.b64 %rd5, [%rd1+112];
 ld.param.b64 %rd6, [%rd1+104];
 ld.param.b64 %rd20, [%rd1];
 cvta.to.global.u64 %rd7, %rd20;
 ld.param.b64 %rd8, [%rd1+32];
 ld.param.b64 %rd9, [%rd1+40];
 ld.param.b64 %rd21, [%rd1+48];
 cvta.to.global.u64 %rd10, %rd21;
 ld.param.b64 %rd11, [%rd1+80];
 ld.param.b64 %rd12, [%rd1+88];
 ld.param.b64 %rd13, [%rd1+96];
 cvt.u32.u64 %r4, %rd6;
 cvt.u32.u64 %r7, %rd3;
 setp.eq.b64 %p5, %rd13, 4;
 setp.eq.b64 %p6, %rd13, 8;
 setp.ne.b64 %p7, %rd13, 16;
 bra.uni $L__BB5_3;
$L__BB5_13:
 shl.b64 %rd34, %rd17, 3;
 add.s64 %rd35, %rd16, %rd34;
 ld.global.b64 %rd36, [%rd35];
 add.s64 %rd37, %rd15, %rd34;
 st.global.b64 [%rd37], %rd36;
$L__BB5_16:
 add.s64 %rd45, %rd45, %rd2;
 setp.lt.u64 %p8, %rd45, %rd4;
 @%p8 bra $L__BB5_3;
 bra.uni $L__BB5_17;
$L__BB5_3:
 .pragma "nounroll";
 add.s64 %rd14, %rd5, %rd45;
 or.b64 %rd22, %rd14, %rd6;
 and.b64 %rd23, %rd22, -4294967296;
 setp.ne.b64 %p3, %rd23, 0;
 @%p3 bra $L__BB5_5;
 bra.uni $L__BB5_4;
$L__BB5_5:
 div.u64 %rd46, %rd14, %rd6;
 bra.uni $L__BB5_6;
$L__BB5_4:
 cvt.u32.u64 %r5, %rd14;
 div.u32 %r6, %r5, %r4;
 cvt.u64.u32 %rd46, %r6;
$L__BB5_6:
 or.b64 %rd24, %rd46, %rd3;
 and.b64 %rd25, %rd24, -4294967296;
 setp.ne.b64 %p4, %rd25, 0;
 @%p4 bra $L__BB5_8;
 bra.uni $L__BB5_7;
$L__BB5_8:
 div.u64 %rd47, %rd46, %rd3;
 bra.uni $L__BB5_9;
$L__BB5_7:
 cvt.u32.u64 %r8, %rd46;
 div.u32 %r9, %r8, %r7;
 cvt.u64.u32 %rd47, %r9;
$L__BB5_9:
 mul.lo.s64 %rd26, %rd47, %rd3;
 sub.s64 %rd27, %rd46, %rd26;
 mad.lo.s64 %rd28, %rd27, %rd8, %rd7;
 mad.lo.s64 %rd15, %rd9, %rd47, %rd28;
 mad.lo.s64 %rd29, %rd11, %rd27, %rd10;
 mad.lo.s64 %rd16, %rd12, %rd47, %rd29;
 mul.lo.s64 %rd30, %rd46, %rd6;
 sub.s64 %rd17, %rd14, %rd30;
 @%p5 bra $L__BB5_14;
 @%p6 bra $L__BB5_13;
 @%p7 bra $L__BB5_15;
 shl.b64 %rd38, %rd17, 4;
 add.s64 %rd39, %rd16, %rd38;
 ld.global.v2.b64 {%rd40, %rd41}, [%rd39];
 add.s64 %rd42, %rd15, %rd38;
 st.global.v2.b64 [%rd42], {%rd40, %rd41};
 bra.uni $L__BB5_16;
$L__BB5_14:
 shl.b64 %rd31, %rd17, 2;
 add.s64 %rd32, %rd16, %rd31;
 ld.global.b32 %r10, [%rd32];
 add.s64 %rd33, %rd15, %rd31;
 st.global.b32 [%rd33], %r10;
 bra.uni $L__BB5_16;
$L__BB5_15:
 add.s64 %rd43, %rd16, %rd17;
 ld.global.b8 %rs1, [%rd43];
 add.s64 %rd44, %rd15, %rd17;
 st.global.b8 [%rd44], %rs1;
 bra.uni $L__BB5_16;
$L__BB5_17:
 ret;
}
)ptx"
