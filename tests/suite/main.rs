//! Tests of the built `goal`, in one binary so that they link once.

mod acp;
mod action;
mod check;
mod claude;
mod claude_sessions;
mod claude_terminal;
mod codex;
mod conformance;
mod formats;
mod gemini;
mod handover;
mod hooks;
mod manual;
mod opencode;
mod package;
mod report;
mod run;
mod stress;
mod tour;
mod transcripts;
