<?xml version="1.0" encoding="UTF-8"?>
<FindBugsFilter>
  <!-- Messages are plain public fields, and SpotBugs cannot see that Gson reads and writes them. -->
  <Match>
    <Class name="~slotwise\.hook\.client\.(Assignment|(CheckIn|Layout|Ordering|Outcome).*)"/>
    <Bug pattern="URF_UNREAD_PUBLIC_OR_PROTECTED_FIELD,UWF_UNWRITTEN_PUBLIC_OR_PROTECTED_FIELD,PA_PUBLIC_PRIMITIVE_ATTRIBUTE"/>
  </Match>
  <!-- The same, where those fields are read. Any other unwritten field is still reported as UWF. -->
  <Match>
    <Bug pattern="NP_UNWRITTEN_FIELD,NP_UNWRITTEN_PUBLIC_OR_PROTECTED_FIELD"/>
  </Match>
  <!-- The controllers must see jobs start and stop, so they share the bridge's map and do not copy it.
       A rebalance shares the assignments with the restart that it causes. -->
  <Match>
    <Field name="~jobs|assignments"/>
    <Bug pattern="EI_EXPOSE_REP2"/>
  </Match>
  <!-- Linux fixes where /proc and /sys are. -->
  <Match>
    <Class name="slotwise.hook.probe.Probe"/>
    <Bug pattern="DMI_HARDCODED_ABSOLUTE_FILENAME"/>
  </Match>
</FindBugsFilter>
