<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Registration</category>
  <title>Voxkiln Registration (command)</title>
  <description>Runs voxkiln register. It refuses a node with a parent transform, so harden that first. Voxkiln is research software, not a certified medical device.</description>
  <license>Apache-2.0</license>
  <contributor>The Voxkiln authors</contributor>
  <parameters>
    <label>Data</label>
    <description>The volumes and the results.</description>
    <image>
      <name>fixed</name>
      <label>Fixed volume</label>
      <description>Stays where it is.</description>
      <index>0</index>
      <channel>input</channel>
    </image>
    <image>
      <name>moving</name>
      <label>Moving volume</label>
      <description>Goes under the result.</description>
      <index>1</index>
      <channel>input</channel>
    </image>
    <image type="label">
      <name>fixed_mask</name>
      <label>Fixed mask</label>
      <description>Only voxels inside a label count.</description>
      <longflag>fixed_mask</longflag>
      <channel>input</channel>
    </image>
    <image type="label">
      <name>moving_mask</name>
      <label>Moving mask</label>
      <description>Only voxels inside a label count.</description>
      <longflag>moving_mask</longflag>
      <channel>input</channel>
    </image>
    <transform type="linear" fileExtensions=".h5">
      <name>initial</name>
      <label>Initial transform</label>
      <description>A linear transform of the moving volume to start from.</description>
      <longflag>initial</longflag>
      <channel>input</channel>
    </transform>
    <transform fileExtensions=".h5" reference="moving">
      <name>output</name>
      <label>Output transform</label>
      <description>The result, which includes the initial transform.</description>
      <index>2</index>
      <channel>output</channel>
    </transform>
    <image>
      <name>resampled</name>
      <label>Resampled volume</label>
      <description>The moving volume on the grid of the fixed one.</description>
      <longflag>resampled</longflag>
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
    <description>How the transform is found.</description>
    <string-enumeration>
      <name>transform</name>
      <label>Model</label>
      <description>Each runs the stages before it.</description>
      <longflag>transform</longflag>
      <default>rigid</default>
      <element>rigid</element>
      <element>affine</element>
      <element>deformable</element>
    </string-enumeration>
    <string-enumeration>
      <name>metric</name>
      <label>Metric</label>
      <description>Local correlation suits any two contrasts. Or mutual information, or squared differences.</description>
      <longflag>metric</longflag>
      <default>lncc</default>
      <element>lncc</element>
      <element>mi</element>
      <element>ssd</element>
    </string-enumeration>
    <string-enumeration>
      <name>preset</name>
      <label>Preset</label>
      <description>For the deformable model: rigid and then elastic, or affine and then fluid.</description>
      <longflag>preset</longflag>
      <default>same-subject</default>
      <element>same-subject</element>
      <element>inter-subject</element>
    </string-enumeration>
    <double>
      <name>smoothness</name>
      <label>Smoothness</label>
      <description>Multiplies the stiffness of the deformation.</description>
      <longflag>smoothness</longflag>
      <default>1</default>
      <constraints>
        <minimum>0.01</minimum>
        <maximum>100</maximum>
        <step>0.01</step>
      </constraints>
    </double>
  </parameters>
</executable>
