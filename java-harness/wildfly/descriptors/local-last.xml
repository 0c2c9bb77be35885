<jboss-deployment-structure>
    <sub-deployment name="till.war">
        <local-last value="true"/>
    </sub-deployment>
</jboss-deployment-structure>
