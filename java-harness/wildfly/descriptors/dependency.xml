<jboss-deployment-structure>
    <deployment>
        <dependencies>
            <module name="com.acme.text"/>
        </dependencies>
    </deployment>
</jboss-deployment-structure>
