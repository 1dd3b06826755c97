<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Segmentation</category>
  <title>Voxkiln Fill (command)</title>
  <description>Runs voxkiln segment. It refuses a node with a parent transform, so harden that first. Voxkiln is research software, not a certified medical device.</description>
  <license>Apache-2.0</license>
  <contributor>The Voxkiln authors</contributor>
  <parameters>
    <label>Data</label>
    <description>The volume, the seeds and the result.</description>
    <image>
      <name>volume</name>
      <label>Volume</label>
      <description>The volume to segment.</description>
      <index>0</index>
      <channel>input</channel>
    </image>
    <point coordinateSystem="lps" multiple="true">
      <name>seed</name>
      <label>Seeds</label>
      <description>The region grows from each selected point.</description>
      <longflag>seed</longflag>
    </point>
    <image type="label">
      <name>barrier</name>
      <label>Barrier</label>
      <description>The region enters no label of this.</description>
      <longflag>barrier</longflag>
      <channel>input</channel>
    </image>
    <image type="label">
      <name>region</name>
      <label>Limit</label>
      <description>The region stays inside the labels of this.</description>
      <longflag>region</longflag>
      <channel>input</channel>
    </image>
    <image type="label">
      <name>output</name>
      <label>Output labelmap</label>
      <description>1 inside, and 0 outside.</description>
      <index>1</index>
      <channel>output</channel>
    </image>
    <string hidden="true">
      <name>refusal</name>
      <label>Refusal</label>
      <description>Why the command must not run. The module VoxkilnCommandGuard keeps it up to date.</description>
      <longflag>refusal</longflag>
      <default>Parent transforms cannot be checked; add the folder Scripted to the module paths.</default>
    </string>
  </parameters>
  <parameters>
    <label>Method</label>
    <description>How the region grows.</description>
    <double-vector>
      <name>window</name>
      <label>Window</label>
      <description>The lowest and the highest intensity, with a comma between them. If empty, they are estimated.</description>
      <longflag>window</longflag>
    </double-vector>
    <string-enumeration>
      <name>method</name>
      <label>Method</label>
      <description>The fill is faster.</description>
      <longflag>method</longflag>
      <default>fill</default>
      <element>fill</element>
      <element>level-set</element>
    </string-enumeration>
    <double>
      <name>leak_radius</name>
      <label>Leak radius</label>
      <description>Cross no bridge with a smaller radius, in mm.</description>
      <longflag>leak_radius</longflag>
      <default>0</default>
      <constraints>
        <minimum>0</minimum>
        <maximum>50</maximum>
        <step>0.5</step>
      </constraints>
    </double>
    <double>
      <name>smoothing</name>
      <label>Smoothing</label>
      <description>The deviation of a Gaussian on the volume, in mm.</description>
      <longflag>smoothing</longflag>
      <default>0</default>
      <constraints>
        <minimum>0</minimum>
        <maximum>10</maximum>
        <step>0.1</step>
      </constraints>
    </double>
    <double>
      <name>surface_smoothness</name>
      <label>Surface smoothness</label>
      <description>The radius of curvature that stops the front, in mm.</description>
      <longflag>surface_smoothness</longflag>
      <default>0</default>
      <constraints>
        <minimum>0</minimum>
        <maximum>50</maximum>
        <step>0.25</step>
      </constraints>
    </double>
  </parameters>
</executable>
